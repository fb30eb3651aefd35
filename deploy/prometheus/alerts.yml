# The two process-level rules select lakekey by a job name that starts with "lakekey".
groups:
  - name: lakekey
    rules:
      - alert: LakekeyInstanceDown
        expr: up{job=~"lakekey.*"} == 0 or absent(up{job=~"lakekey.*"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any lakekey instance" }}.'
          runbook: docs/how-to/alerts.md#lakekeyinstancedown

      - alert: LakekeyRestarting
        expr: changes(process_start_time_seconds{job=~"lakekey.*"}[30m]) > 2
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes."
          runbook: docs/how-to/alerts.md#lakekeyrestarting

      - alert: LakekeyPipelineStopped
        expr: lakekey_failed == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} has stopped for an error."
          runbook: docs/how-to/alerts.md#lakekeypipelinestopped

      # A lag of 1 can be a transaction marker, which is never delivered.
      - alert: LakekeyStalled
        expr: |
          max by (job, pipeline, instance) (lakekey_consumer_lag_records) > 1
          and sum by (job, pipeline, instance) (rate(lakekey_records_total[2m])) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} has records waiting and finishes none."
          runbook: docs/how-to/alerts.md#lakekeystalled

      - alert: LakekeyLagGrowing
        expr: |
          sum by (job, pipeline) (lakekey_consumer_lag_records)
          - sum by (job, pipeline) (lakekey_consumer_lag_records offset 10m) > 1000
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.pipeline }} fell {{ $value | humanize }} records further behind in 10 minutes."
          runbook: docs/how-to/alerts.md#lakekeylaggrowing

      # Fires when the lag exceeds a minute's throughput, even if it is not growing.
      - alert: LakekeyLagHigh
        expr: |
          sum by (job, pipeline) (lakekey_consumer_lag_records) > 1000
          and sum by (job, pipeline) (lakekey_consumer_lag_records)
          > 60 * sum by (job, pipeline) (rate(lakekey_records_total[5m]))
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.pipeline }} has stayed {{ $value | humanize }} records behind."
          runbook: docs/how-to/alerts.md#lakekeylaghigh

      - alert: LakekeyBadTimestamps
        expr: |
          sum by (job, pipeline) (rate(lakekey_bad_timestamps_total[5m]))
          / sum by (job, pipeline) (rate(lakekey_records_consumed_total[5m])) > 0.01
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records of {{ $labels.pipeline }} have a bad timestamp."
          runbook: docs/how-to/alerts.md#lakekeybadtimestamps

      # increase() misses what a new process counted before its first scrape. A new process is
      # recognised by its start time, since a restarted pod may keep its name and reach its old
      # count.
      - alert: LakekeyDeadLetters
        expr: |
          sum by (job, pipeline) (increase(lakekey_records_total{outcome="dead_lettered"}[15m])) > 0
          or sum by (job, pipeline) (
            lakekey_records_total{outcome="dead_lettered"}
            and on (job, instance) time() - process_start_time_seconds < 900
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.pipeline }} wrote dead letters in the last 15 minutes."
          runbook: docs/how-to/alerts.md#lakekeydeadletters

      # Every instance reports the dead letters of its whole pipeline.
      - alert: LakekeyDeadLettersWaiting
        expr: |
          sum by (job, pipeline) (max by (job, pipeline, reason) (lakekey_waiting_dead_letters))
          - max by (job, pipeline) (lakekey_waiting_dead_letters{reason="superseded"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} dead letters of {{ $labels.pipeline }} wait for a replay."
          runbook: docs/how-to/alerts.md#lakekeydeadletterswaiting

      - alert: LakekeyDeadLettersExpiring
        expr: |
          min by (job, pipeline) (lakekey_dead_letter_expiry_timestamp_seconds > 0) - time() < 3 * 86400
        labels:
          severity: critical
        annotations:
          summary: "Retention will soon delete a dead letter of {{ $labels.pipeline }} that was never replayed."
          runbook: docs/how-to/alerts.md#lakekeydeadlettersexpiring

      - alert: LakekeyRegistryDown
        expr: lakekey_outage{cause="registry"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} cannot fetch a schema, and is waiting."
          runbook: docs/how-to/alerts.md#lakekeyregistrydown

      - alert: LakekeyKafkaDown
        expr: lakekey_outage{cause=~"broker|credentials"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} cannot use Kafka (cause: {{ $labels.cause }})."
          runbook: docs/how-to/alerts.md#lakekeykafkadown

      - alert: LakekeyStateDiskDown
        expr: lakekey_outage{cause="disk"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} cannot keep its tracked state, and is waiting."
          runbook: docs/how-to/alerts.md#lakekeystatediskdown

      - alert: LakekeyStoreDown
        expr: lakekey_outage{cause="store"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pipeline }} on {{ $labels.instance }} cannot read its table's files, and has not started."
          runbook: docs/how-to/alerts.md#lakekeystoredown

      # The second condition mutes the alert at low traffic, where skew is random and harmless.
      - alert: LakekeyOutputSkew
        expr: |
          max by (job, pipeline) (sum by (job, pipeline, partition) (rate(lakekey_output_records_total[10m])))
          / avg by (job, pipeline) (sum by (job, pipeline, partition) (rate(lakekey_output_records_total[10m]))) > 3
          and sum by (job, pipeline) (rate(lakekey_output_records_total[10m])) > 100
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The busiest output partition of {{ $labels.pipeline }} takes {{ $value | humanize }} times the mean."
          runbook: docs/how-to/alerts.md#lakekeyoutputskew

      # Lost offsets are usually found at startup, before the first scrape, so increase() would miss
      # them.
      - alert: LakekeyLostOffsets
        expr: |
          increase(lakekey_lost_offsets_total[1h]) > 0
          or (lakekey_lost_offsets_total > 0 unless lakekey_lost_offsets_total offset 1h)
        labels:
          severity: critical
        annotations:
          summary: "Input records were deleted before {{ $labels.pipeline }} on {{ $labels.instance }} read them."
          runbook: docs/how-to/alerts.md#lakekeylostoffsets
