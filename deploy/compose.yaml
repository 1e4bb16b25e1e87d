# docs/deploy.md has the steps that fill ./config.
name: earsight

services:
  earsight:
    build: {context: .., target: cpu}
    image: earsight
    user: &owner "${OWNER:?set OWNER to the user and group ids that own ./config}"
    ports: ["50051:50051", "8464:8464"]
    env_file: [{path: config/passwords.env, required: false}]
    volumes: ["./config:/etc/earsight"]
    environment: {XDG_STATE_HOME: /etc/earsight/state}  # So events are stored on that volume.
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    user: *owner
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - ./config/earsight.crt:/etc/earsight/earsight.crt:ro
      - ./config/prometheus.token:/etc/earsight/prometheus.token:ro
      - ./config/prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/earsight.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/earsight.yml:ro
      - ./grafana/earsight.json:/etc/grafana/dashboards/earsight.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  grafana:
