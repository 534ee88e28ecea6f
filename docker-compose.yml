# The service, Prometheus and Grafana, on a host without a GPU. docker/compose.gpu.yml moves the service to GPUs.
# Ports are published on loopback, unless RETINASEG_BIND names another address.
name: retinaseg

services:
  retinaseg:
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        TORCH: cpu
    image: retinaseg:0.5.0-cpu
    pull_policy: build
    command: [serve, --compare]
    environment:
      RETINASEG_STORE: /store
      # Each of these is taken from your shell. An empty one keeps its default.
      RETINASEG_API_KEY: ${RETINASEG_API_KEY:-}
      RETINASEG_CORS_ORIGINS: ${RETINASEG_CORS_ORIGINS:-}
      RETINASEG_DISC_CUP_MODEL: ${RETINASEG_DISC_CUP_MODEL:-}
      RETINASEG_THREADS: ${RETINASEG_THREADS:-}
      RETINASEG_VESSEL_MODEL: ${RETINASEG_VESSEL_MODEL:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    volumes:
      # Your own checkpoints: RETINASEG_STORE=./store docker compose up
      - ${RETINASEG_STORE:-empty-store}:/store:ro
    ports:
      - ${RETINASEG_BIND:-127.0.0.1}:8000:8000
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    stop_grace_period: 100s  # longer than a request's deadline
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - ${RETINASEG_BIND:-127.0.0.1}:9090:9090
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.4.0  # from 13.2 on, the Prometheus source is a plugin that may be missing offline
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/retinaseg.json
      # Nothing may contact an outside host.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ./docker/grafana/provisioning:/etc/grafana/provisioning:ro
    ports:
      - ${RETINASEG_BIND:-127.0.0.1}:3000:3000
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  empty-store:
  prometheus:
