-- One topic of keyed rows into one Hudi table. check.py fills in each $$name, and writer_config is
-- what `lakekey writer-config` printed.

CREATE TABLE source_$name (
  lake_key STRING NOT NULL, lake_path STRING, lake_offset BIGINT, _hoodie_is_deleted BOOLEAN,
  id BIGINT, country STRING, created_at BIGINT, updated_at BIGINT, total_cents BIGINT
) WITH (
  'connector' = 'kafka',
  'topic' = '$topic',
  'properties.bootstrap.servers' = '$brokers',
  'properties.isolation.level' = 'read_committed',
  'scan.startup.mode' = 'earliest-offset',
  -- With Flink's own format, these two say avro-confluent.
  'format' = 'avro-registry',
  'avro-registry.url' = '$registry'
);

CREATE TABLE $name (PRIMARY KEY (lake_key) NOT ENFORCED) PARTITIONED BY (lake_path) WITH (
  $writer_config,
  'path' = '$path',
  -- An append does not shuffle while it has as many tasks as the source.
  'write.tasks' = '$tasks',
  'hoodie.embed.timeline.server' = 'false'
) LIKE source_$name (EXCLUDING ALL);

INSERT INTO $name SELECT * FROM source_$name;
