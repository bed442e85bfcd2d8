# This is no ServiceMonitor, because that adds a label named service, and meters have one of their own.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: meterd
spec:
  selector:
    matchLabels:
      scrape-meterd: 'true'
  podMetricsEndpoints:
    - port: meterd-web
      # Keep this below --web.zero-first (2m), or the first error of a kind can be missed.
      interval: 15s
      relabelings:
        # The example alerts look for this job.
        - { action: replace, targetLabel: job, replacement: meterd }
        # A pod's address changes at each restart, which would start all its series anew. Its name stays.
        - action: replace
          sourceLabels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
          separator: /
          targetLabel: instance
        # The operator adds these. Senders' labels of the same names would become exported_pod and so on.
        - { action: labeldrop, regex: namespace|pod|container|endpoint }
