# Scrapes every server and sidecar. Add the job to a Prometheus in the cluster that may list and watch pods.
scrape_configs:
  - job_name: meterd
    # Keep this below --web.zero-first (2m), or the first error of a kind can be missed.
    scrape_interval: 15s
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - { role: pod, label: scrape-meterd=true }
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: meterd-web
        action: keep
      # A pod that has ended keeps its address on record, though another pod may have it by now.
      - source_labels: [__meta_kubernetes_pod_phase]
        regex: Succeeded|Failed
        action: drop
      # A pod's address changes at each restart, which would start all its series anew. Its name stays.
      - source_labels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
        separator: /
        target_label: instance
