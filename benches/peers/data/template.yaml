apiVersion: plimsoll.dev/v1
kind: SidecarTemplate
metadata:
  name: shipper
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: checkout}
  parameters:
    memory: {type: quantity, default: 64Mi, max: 512Mi}
  sidecars:
  - name: shipper
    image: registry.example/shipper:3.1
    args: ["--source={{ namespace }}/{{ workload.name }}"]
    resources: {requests: {cpu: 10m}, limits: {memory: "{{ params.memory }}"}}
    startupProbe: {httpGet: {path: /ready, port: 2020}, periodSeconds: 1, failureThreshold: 60}
    volumeMounts: [{name: logs, mountPath: /logs}]
  volumes: [{name: logs, emptyDir: {}}]
