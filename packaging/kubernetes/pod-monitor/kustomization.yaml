# Add this component where the Prometheus Operator runs. Without the operator, use ../prometheus.yml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
