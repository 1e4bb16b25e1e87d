apiVersion: 1
providers:
  - {name: Earsight, type: file, options: {path: /etc/grafana/dashboards}}
