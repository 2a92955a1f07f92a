# docs/operations.md says what to do about each.
groups:
  - name: holdout-jobs
    rules:
      - alert: HoldoutMetricsMissing
        expr: absent(jobs_up)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Beat is not serving metrics, so nothing is being re-verified either.
      - alert: HoldoutServiceDown
        expr: jobs_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.service }} does not answer.
      - alert: HoldoutQueueBacklog
        # A run queues two messages for each process, so this is five runs' worth.
        expr: jobs_queue_depth > 10 * clamp_min(jobs_worker_processes, 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.queue }} queue holds {{ $value }} messages. Add workers.
      - alert: HoldoutRunStalled
        expr: jobs_run_stalled == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker will take run {{ $labels.run }}. See holdout-jobs status {{ $labels.run }}.
      - alert: HoldoutRunNotAdvancing
        expr: changes(jobs_run_shards_left[1h]) == 0 and jobs_run_shards_left offset 1h
        labels: {severity: warning}
        annotations:
          summary: Run {{ $labels.run }} has finished no shard for an hour.
      - alert: HoldoutShardsFailing
        expr: jobs_failed_shard_attempts >= 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} attempts failed in the last hour. See holdout-jobs logs RUN."
      - alert: HoldoutRunFailed
        expr: jobs_failed_runs > 0
        labels: {severity: warning}
        annotations:
          summary: A run failed in the last hour. See holdout-jobs status.
      - alert: HoldoutStoreCorruption
        expr: delta(jobs_quarantined_objects[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Corrupt objects were set aside in quarantine/. Check the store's disks.
      - alert: HoldoutBundleFailedVerification
        expr: jobs_bundles{outcome="failed"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} published bundles have changed or vanished. See holdout-jobs status."
      - alert: HoldoutBundlesUnchecked
        expr: jobs_bundles_overdue > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} bundles have gone unchecked for two intervals."
