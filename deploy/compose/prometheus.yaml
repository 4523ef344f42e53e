global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: hostwise
    # A service's name resolves to all its replicas.
    dns_sd_configs:
      - names: [control, status, frontier, fetcher, parser, archiver]
        type: A
        port: 9464
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: container
