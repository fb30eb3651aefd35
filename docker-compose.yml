# A whole pipeline on one machine: `docker compose up --build`, then http://localhost:3000.
# With `--profile hudi`, Spark also writes the orders into a Hudi table.
# It has no authentication and keeps nothing after `docker compose down --volumes`.
name: lakekey

x-lakekey: &lakekey
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    KAFKA_BROKERS: kafka:29092
    REGISTRY_URL: http://registry:8081
    HTTP_LISTEN: 0.0.0.0:9464
  volumes:
    - ./deploy/compose:/etc/lakekey:ro
    - lake:/lake:ro
    - /var/lib/lakekey
  read_only: true
  restart: on-failure
  depends_on:
    topics:
      condition: service_completed_successfully
    registry:
      condition: service_healthy

x-patience: &patience
  interval: 5s
  timeout: 20s
  retries: 24

services:
  kafka:
    image: &kafka-image apache/kafka:4.3.1
    ports:
      - 127.0.0.1:9092:9092
    environment:
      CLUSTER_ID: bGFrZWtleS1sb2NhbC0wMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:29092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # An automatically created output topic has one partition, which hides the routing.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # The source never stops, so old segments must go.
      KAFKA_LOG_RETENTION_HOURS: 6
      KAFKA_LOG_ROLL_HOURS: 1
    healthcheck:
      <<: *patience
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:29092"]
      interval: 15s

  topics:
    image: *kafka-image
    environment:
      # name:partitions
      TOPICS: orders:3 orders.keyed:6 orders.dlq:1 orders.rows:6 orders.rows.dlq:1
    entrypoint:
      - bash
      - -ec
      - |
        for topic in $$TOPICS; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:29092 --create --if-not-exists \
            --topic "$${topic%:*}" --partitions "$${topic#*:}"
        done
    depends_on:
      kafka:
        condition: service_healthy

  registry:
    image: confluentinc/cp-schema-registry:8.3.2
    ports:
      - 127.0.0.1:8081:8081
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:29092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      <<: *patience
      # The image may have no HTTP client.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8081"]
    depends_on:
      kafka:
        condition: service_healthy

  source:
    <<: *lakekey
    command: [sample, -c, /etc/lakekey/lakekey.toml, --rate, "200", --faults, "2%"]

  lakekey:
    <<: *lakekey
    command: [run, -c, /etc/lakekey/lakekey.toml]
    ports:
      - 127.0.0.1:9464:9464
    stop_grace_period: 40s
    healthcheck:
      <<: *patience
      test: [CMD, /usr/local/bin/lakekey, health]

  keyed:
    <<: *lakekey
    profiles: [hudi]
    command: [run, -c, /etc/lakekey/keyed.toml]
    stop_grace_period: 40s

  spark:
    image: apache/spark:3.5.7-scala2.12-java17-python3-ubuntu
    profiles: [hudi]
    # A new volume belongs to root.
    user: root
    command:
      - /opt/spark/bin/spark-submit
      - --master=local[2]
      - --driver-memory=2g
      - --packages=org.apache.hudi:hudi-spark3.5-bundle_2.12:1.1.1,org.apache.spark:spark-avro_2.12:3.5.7,org.apache.spark:spark-sql-kafka-0-10_2.12:3.5.7
      - /job/hudi_sink.py
      - --brokers=kafka:29092
      - --registry=http://registry:8081
      - --topic=orders.rows
      - --config=/etc/lakekey/hudi.properties
      - --table=/lake/orders
      - --every=60
    volumes:
      - ./examples/spark:/job:ro
      - ./deploy/compose:/etc/lakekey:ro
      - lake:/lake
    restart: on-failure
    depends_on:
      keyed:
        condition: service_started

  prometheus:
    image: prom/prometheus:v3.14.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
    healthcheck:
      <<: *patience
      test: [CMD, promtool, check, ready]
    depends_on:
      lakekey:
        condition: service_started

  grafana:
    image: grafana/grafana:13.1.3
    ports:
      - 127.0.0.1:3000:3000
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/lakekey.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]
    depends_on:
      prometheus:
        condition: service_healthy

volumes:
  lake:
