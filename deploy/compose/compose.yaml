# Kafka, the six services, Prometheus and Grafana on one machine. See docs/deploying.md.
name: hostwise

x-hostwise: &hostwise
  image: hostwise:1.0.0
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - ./settings.yaml:/etc/hostwise/settings.yaml:ro
    - output:/output
  depends_on:
    topics: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 10s
    start_period: 1m

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    entrypoint: [sh, /config/lone-broker.sh, /config/server.properties]
    command: [java, -Xmx1g, -Dlog4j2.level=WARN, -cp, "/opt/kafka/libs/*"]
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - ../k8s/chart/files/lone-broker.sh:/config/lone-broker.sh:ro
      - ./kafka.properties:/config/server.properties:ro
      - kafka:/var/lib/kafka/data

  topics:
    <<: *hostwise
    build: ../..
    pull_policy: build
    command: [topics, create, --config, /etc/hostwise/settings.yaml, --set, kafka.connect_timeout=120]
    restart: "no"
    depends_on: [kafka]
    healthcheck: {disable: true}

  control:
    <<: *hostwise
    command: [run, control, --config, /etc/hostwise/settings.yaml]
    environment:
      HOSTWISE_API__URL: http://127.0.0.1:8080
      HOSTWISE_API__TOKEN: ${HOSTWISE_API__TOKEN:?set it in deploy/compose/.env, as docs/deploying.md shows}
      HOSTWISE_SECRETS__KEY: &key ${HOSTWISE_SECRETS__KEY:?set it in deploy/compose/.env, as docs/deploying.md shows}
    ports: ["127.0.0.1:8080:8080"]

  status:
    <<: *hostwise
    command: [run, status, --config, /etc/hostwise/settings.yaml]

  frontier:
    <<: *hostwise
    command: [run, frontier, --config, /etc/hostwise/settings.yaml]

  fetcher:
    <<: *hostwise
    image: hostwise:1.0.0${FETCHER_IMAGE_SUFFIX:-}  # -browser, to render
    command: [run, fetcher, --config, /etc/hostwise/settings.yaml]
    environment:
      HOSTWISE_SECRETS__KEY: *key
    networks: [default, browser]

  parser:
    <<: *hostwise
    command: [run, parser, --config, /etc/hostwise/settings.yaml]

  archiver:
    <<: *hostwise
    command: [run, archiver, --config, /etc/hostwise/settings.yaml]
    environment:
      HOSTWISE_INDEX__URL:  # from .env, if it is there

  opensearch:
    profiles: [search]
    image: opensearchproject/opensearch:2.19.3
    restart: unless-stopped
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
    ports: ["127.0.0.1:9200:9200"]
    volumes:
      - opensearch:/usr/share/opensearch/data

  browser:
    profiles: [browser]
    image: hostwise:1.0.0-browser
    build: {context: ../.., target: browser}
    pull_policy: build
    entrypoint: [python, /opt/browser_pool.py, --host, ""]
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    tmpfs: [/tmp]
    networks: [browser]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../k8s/chart/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/hostwise.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/hostwise.yaml:ro
      - ../monitoring:/etc/grafana/dashboards:ro

networks:
  browser:
    internal: true

volumes:
  kafka:
  opensearch:
  output:
  prometheus:
