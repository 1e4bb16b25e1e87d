global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: earsight
    scheme: https
    tls_config:
      ca_file: /etc/earsight/earsight.crt
      server_name: localhost
    authorization:
      credentials_file: /etc/earsight/prometheus.token
    static_configs:
      - targets: ["earsight:9464"]
