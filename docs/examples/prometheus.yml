# Scrapes meterd and loads its alerts: prometheus --config.file=prometheus.yml
# For exemplars, add --enable-feature=exemplar-storage,native-histograms. The second makes it scrape protobuf.
global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: meterd
    # Keep this below meterd's --web.zero-first (2m), or the first error of a kind can be missed.
    scrape_interval: 15s
    static_configs:
      # Every daemon by its own address, never through a load balancer.
      - targets: ['127.0.0.1:9102']

    # Where several Prometheus servers reach meterd from one address, give each its own name:
    # params:
    #   scraper: [prometheus-a]

    # With --web.config.file:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/meterd-ca.pem
    # basic_auth:
    #   username: prometheus
    #   password_file: /etc/prometheus/meterd-password
