apiVersion: 1
providers:
  - name: hostwise
    type: file
    options:
      path: /etc/grafana/dashboards
