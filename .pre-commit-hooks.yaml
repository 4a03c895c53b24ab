- id: plimsoll-check
  name: plimsoll check
  description: Find Kubernetes probes that make a pod Ready too early.
  entry: plimsoll check
  language: rust
  files: \.(ya?ml|json)$
  # One process uses every core, and sees a Namespace together with its workloads.
  require_serial: true
