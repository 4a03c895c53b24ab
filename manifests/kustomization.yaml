# For Kubernetes 1.28 and later. An older cluster needs the chart, which leaves out matchConditions.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- chart/files/crds.yaml
- plimsoll.yaml
images:
- {name: plimsoll, newName: plimsoll}  # the repository that you pushed the image to
