apiVersion: 1
providers:
  - name: retinaseg
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
