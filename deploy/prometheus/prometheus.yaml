# For a Prometheus on the host of compose.yaml.
global:
  scrape_interval: 30s
  scrape_timeout: 20s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: holdout-jobs
    static_configs:
      - targets: ["127.0.0.1:9808"]
