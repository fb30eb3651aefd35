global:
  # The intervals are short so that the local stack's dashboard fills within seconds.
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: lakekey
    static_configs:
      - targets: ["lakekey:9464"]
