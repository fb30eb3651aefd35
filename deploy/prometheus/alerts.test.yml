# promtool test rules deploy/prometheus/alerts.test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: LakekeyInstanceDown fires when scrapes fail
    interval: 1m
    input_series:
      - series: up{job="lakekey", instance="a:9464"}
        values: 1 1 0x5
    alert_rule_test:
      - alertname: LakekeyInstanceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, instance: "a:9464"}
            exp_annotations:
              summary: "Prometheus cannot scrape a:9464."
              runbook: docs/how-to/alerts.md#lakekeyinstancedown

  - name: LakekeyInstanceDown fires when no target is left
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyInstanceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Prometheus cannot scrape any lakekey instance."
              runbook: docs/how-to/alerts.md#lakekeyinstancedown

  - name: LakekeyInstanceDown is quiet over a restart
    interval: 1m
    input_series:
      - series: up{job="lakekey", instance="a:9464"}
        values: 1 1 1 1 0 0 1
    alert_rule_test:
      - alertname: LakekeyInstanceDown
        eval_time: 5m
        exp_alerts: []

  - name: LakekeyStalled fires when records wait and none finishes
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 500x10
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 900x10
    alert_rule_test:
      - alertname: LakekeyStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464"}
            exp_annotations:
              summary: "orders on a:9464 has records waiting and finishes none."
              runbook: docs/how-to/alerts.md#lakekeystalled

  - name: LakekeyStalled is quiet on an idle topic that ends in a transaction marker
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 1x10
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 900x10
    alert_rule_test:
      - alertname: LakekeyStalled
        eval_time: 10m
        exp_alerts: []

  - name: LakekeyStalled is quiet while a backlog is worked off
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 500x10
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 0+900x10
    alert_rule_test:
      - alertname: LakekeyStalled
        eval_time: 10m
        exp_alerts: []

  - name: LakekeyLagGrowing fires when lag rises steadily
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 0+500x30
    alert_rule_test:
      - alertname: LakekeyLagGrowing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "orders fell 5k records further behind in 10 minutes."
              runbook: docs/how-to/alerts.md#lakekeylaggrowing

  - name: LakekeyLagGrowing is quiet while a large lag shrinks
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 900000-500x30
    alert_rule_test:
      - alertname: LakekeyLagGrowing
        eval_time: 30m
        exp_alerts: []

  - name: LakekeyLagGrowing is quiet after one burst
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 0x14 50000x15
    alert_rule_test:
      - alertname: LakekeyLagGrowing
        eval_time: 30m
        exp_alerts: []

  - name: LakekeyBadTimestamps fires at 5%
    interval: 1m
    input_series:
      - series: lakekey_bad_timestamps_total{job="lakekey", pipeline="orders", instance="a:9464", reason="wrong_unit"}
        values: 0+300x20
      - series: lakekey_records_consumed_total{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 0+6000x20
    alert_rule_test:
      - alertname: LakekeyBadTimestamps
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "5% of the records of orders have a bad timestamp."
              runbook: docs/how-to/alerts.md#lakekeybadtimestamps

  - name: LakekeyBadTimestamps is quiet at 0.5%
    interval: 1m
    input_series:
      - series: lakekey_bad_timestamps_total{job="lakekey", pipeline="orders", instance="a:9464", reason="wrong_unit"}
        values: 0+30x20
      - series: lakekey_records_consumed_total{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 0+6000x20
    alert_rule_test:
      - alertname: LakekeyBadTimestamps
        eval_time: 20m
        exp_alerts: []

  - name: LakekeyDeadLetters fires on a single one
    interval: 1m
    input_series:
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="dead_lettered"}
        values: 0x5 1x5
    alert_rule_test:
      - alertname: LakekeyDeadLetters
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "orders wrote dead letters in the last 15 minutes."
              runbook: docs/how-to/alerts.md#lakekeydeadletters

  - name: LakekeyDeadLetters is quiet about old ones
    interval: 1m
    input_series:
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="dead_lettered"}
        values: 0 7x30
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 0+900x30
    alert_rule_test:
      - alertname: LakekeyDeadLetters
        eval_time: 30m
        exp_alerts: []

  - name: LakekeyRegistryDown fires in a lasting outage
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="registry"}
        values: 0 1x5
    alert_rule_test:
      - alertname: LakekeyRegistryDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464", cause: registry}
            exp_annotations:
              summary: "orders on a:9464 cannot fetch a schema, and is waiting."
              runbook: docs/how-to/alerts.md#lakekeyregistrydown

  - name: LakekeyRegistryDown is quiet over a blip, and when the fault is Kafka
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="registry"}
        values: 0x4 1
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="broker"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyRegistryDown
        eval_time: 5m
        exp_alerts: []

  - name: LakekeyKafkaDown fires when credentials are refused
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="credentials"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyKafkaDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464", cause: credentials}
            exp_annotations:
              summary: "orders on a:9464 cannot use Kafka (cause: credentials)."
              runbook: docs/how-to/alerts.md#lakekeykafkadown

  - name: LakekeyKafkaDown is quiet over a blip, and when the fault is the registry
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="broker"}
        values: 0x4 1
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="registry"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyKafkaDown
        eval_time: 5m
        exp_alerts: []

  - name: LakekeyOutputSkew fires when one partition takes everything
    interval: 1m
    input_series:
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="0"}
        values: 0+60000x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="1"}
        values: 0x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="2"}
        values: 0x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="3"}
        values: 0x45
    alert_rule_test:
      - alertname: LakekeyOutputSkew
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "The busiest output partition of orders takes 4 times the mean."
              runbook: docs/how-to/alerts.md#lakekeyoutputskew

  - name: LakekeyOutputSkew is quiet when the load is merely uneven
    interval: 1m
    input_series:
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="0"}
        values: 0+60000x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="1"}
        values: 0+30000x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="2"}
        values: 0+20000x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="3"}
        values: 0+10000x45
    alert_rule_test:
      - alertname: LakekeyOutputSkew
        eval_time: 45m
        exp_alerts: []

  - name: LakekeyOutputSkew is quiet on a trickle
    interval: 1m
    input_series:
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="0"}
        values: 0+60x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="1"}
        values: 0x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="2"}
        values: 0x45
      - series: lakekey_output_records_total{job="lakekey", pipeline="orders", instance="a:9464", partition="3"}
        values: 0x45
    alert_rule_test:
      - alertname: LakekeyOutputSkew
        eval_time: 45m
        exp_alerts: []

  - name: LakekeyLostOffsets fires on a loss while running
    interval: 1m
    input_series:
      - series: lakekey_lost_offsets_total{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 0x80 3x10
    alert_rule_test:
      - alertname: LakekeyLostOffsets
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464"}
            exp_annotations:
              summary: "Input records were deleted before orders on a:9464 read them."
              runbook: docs/how-to/alerts.md#lakekeylostoffsets

  - name: LakekeyLostOffsets fires on a loss found before the first scrape
    interval: 1m
    input_series:
      - series: lakekey_lost_offsets_total{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 3x5
    alert_rule_test:
      - alertname: LakekeyLostOffsets
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464"}
            exp_annotations:
              summary: "Input records were deleted before orders on a:9464 read them."
              runbook: docs/how-to/alerts.md#lakekeylostoffsets

  - name: LakekeyLostOffsets is quiet an hour later
    interval: 1m
    input_series:
      - series: lakekey_lost_offsets_total{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 3x90
    alert_rule_test:
      - alertname: LakekeyLostOffsets
        eval_time: 90m
        exp_alerts: []

  - name: LakekeyDeadLetters fires on what a new pod counted before its first scrape
    interval: 1m
    input_series:
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="dead_lettered"}
        values: _x20 7x10
      - series: process_start_time_seconds{job="lakekey", instance="a:9464"}
        values: _x20 1170x10
    alert_rule_test:
      - alertname: LakekeyDeadLetters
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "orders wrote dead letters in the last 15 minutes."
              runbook: docs/how-to/alerts.md#lakekeydeadletters

  - name: LakekeyDeadLetters fires when a restarted pod has reached its old count
    interval: 1m
    input_series:
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="dead_lettered"}
        values: 7x40
      - series: process_start_time_seconds{job="lakekey", instance="a:9464"}
        values: 0x30 1830x10
    alert_rule_test:
      - alertname: LakekeyDeadLetters
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "orders wrote dead letters in the last 15 minutes."
              runbook: docs/how-to/alerts.md#lakekeydeadletters

  - name: LakekeyDeadLetters is quiet once that pod is old
    interval: 1m
    input_series:
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="dead_lettered"}
        values: _x20 7x30
      - series: process_start_time_seconds{job="lakekey", instance="a:9464"}
        values: _x20 1170x30
    alert_rule_test:
      - alertname: LakekeyDeadLetters
        eval_time: 40m
        exp_alerts: []

  - name: LakekeyRestarting fires on a crash loop
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="lakekey", instance="a:9464"}
        values: 0x4 290x4 590x4 890x4
    alert_rule_test:
      - alertname: LakekeyRestarting
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, instance: "a:9464"}
            exp_annotations:
              summary: "a:9464 has restarted 3 times in 30 minutes."
              runbook: docs/how-to/alerts.md#lakekeyrestarting

  - name: LakekeyRestarting is quiet over one rollout
    interval: 1m
    input_series:
      - series: process_start_time_seconds{job="lakekey", instance="a:9464"}
        values: 0x4 290x14
    alert_rule_test:
      - alertname: LakekeyRestarting
        eval_time: 19m
        exp_alerts: []

  - name: LakekeyPipelineStopped fires for the one that has stopped
    interval: 1m
    input_series:
      - series: lakekey_failed{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 0 1x2
      - series: lakekey_failed{job="lakekey", pipeline="users", instance="a:9464"}
        values: 0x3
    alert_rule_test:
      - alertname: LakekeyPipelineStopped
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464"}
            exp_annotations:
              summary: "orders on a:9464 has stopped for an error."
              runbook: docs/how-to/alerts.md#lakekeypipelinestopped

  - name: LakekeyPipelineStopped is quiet while all run
    interval: 1m
    input_series:
      - series: lakekey_failed{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 0x3
    alert_rule_test:
      - alertname: LakekeyPipelineStopped
        eval_time: 2m
        exp_alerts: []

  - name: LakekeyLagHigh fires on a lag that neither grows nor shrinks
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 50000x40
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 0+6000x40
    alert_rule_test:
      - alertname: LakekeyLagHigh
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "orders has stayed 50k records behind."
              runbook: docs/how-to/alerts.md#lakekeylaghigh

  - name: LakekeyLagHigh is quiet when that lag is some seconds' work
    interval: 1m
    input_series:
      - series: lakekey_consumer_lag_records{job="lakekey", pipeline="orders", instance="a:9464", topic="orders", partition="0"}
        values: 50000x40
      - series: lakekey_records_total{job="lakekey", pipeline="orders", instance="a:9464", outcome="delivered"}
        values: 0+600000x40
    alert_rule_test:
      - alertname: LakekeyLagHigh
        eval_time: 40m
        exp_alerts: []

  - name: LakekeyStoreDown fires in a lasting outage
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="store"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464", cause: store}
            exp_annotations:
              summary: "orders on a:9464 cannot read its table's files, and has not started."
              runbook: docs/how-to/alerts.md#lakekeystoredown

  - name: LakekeyStoreDown is quiet over a blip
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="store"}
        values: 0x4 1
    alert_rule_test:
      - alertname: LakekeyStoreDown
        eval_time: 5m
        exp_alerts: []

  - name: LakekeyStateDiskDown fires in a lasting outage
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="disk"}
        values: 1x5
    alert_rule_test:
      - alertname: LakekeyStateDiskDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders, instance: "a:9464", cause: disk}
            exp_annotations:
              summary: "orders on a:9464 cannot keep its tracked state, and is waiting."
              runbook: docs/how-to/alerts.md#lakekeystatediskdown

  - name: LakekeyStateDiskDown is quiet over a blip
    interval: 1m
    input_series:
      - series: lakekey_outage{job="lakekey", pipeline="orders", instance="a:9464", cause="disk"}
        values: 0x4 1
    alert_rule_test:
      - alertname: LakekeyStateDiskDown
        eval_time: 5m
        exp_alerts: []

  - name: LakekeyDeadLettersWaiting counts each letter once, and no superseded one
    interval: 1m
    input_series:
      - series: lakekey_waiting_dead_letters{job="lakekey", pipeline="orders", instance="a:9464", reason="too_old"}
        values: 3x70
      - series: lakekey_waiting_dead_letters{job="lakekey", pipeline="orders", instance="b:9464", reason="too_old"}
        values: 3x70
      - series: lakekey_waiting_dead_letters{job="lakekey", pipeline="orders", instance="a:9464", reason="superseded"}
        values: 5x70
      - series: lakekey_waiting_dead_letters{job="lakekey", pipeline="users", instance="a:9464", reason="superseded"}
        values: 5x70
    alert_rule_test:
      - alertname: LakekeyDeadLettersWaiting
        eval_time: 30m
        exp_alerts: []
      - alertname: LakekeyDeadLettersWaiting
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "3 dead letters of orders wait for a replay."
              runbook: docs/how-to/alerts.md#lakekeydeadletterswaiting

  - name: LakekeyDeadLettersExpiring fires three days ahead, and never for a topic that keeps all
    interval: 1m
    input_series:
      - series: lakekey_dead_letter_expiry_timestamp_seconds{job="lakekey", pipeline="orders", instance="a:9464"}
        values: 259500x10
      - series: lakekey_dead_letter_expiry_timestamp_seconds{job="lakekey", pipeline="users", instance="a:9464"}
        values: 0x10
    alert_rule_test:
      - alertname: LakekeyDeadLettersExpiring
        eval_time: 4m
        exp_alerts: []
      - alertname: LakekeyDeadLettersExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: lakekey, pipeline: orders}
            exp_annotations:
              summary: "Retention will soon delete a dead letter of orders that was never replayed."
              runbook: docs/how-to/alerts.md#lakekeydeadlettersexpiring
