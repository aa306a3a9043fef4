# Prometheus alerts. TenureDown expects the scrape job to be named `tenure`.
groups:
  - name: tenure
    rules:
      - alert: TenureDown
        expr: up{job="tenure"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          action: journalctl -u tenure

      - alert: TenureReloadRefused
        expr: tenure_daemon_reload_failed == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its configuration, and would not start with it"
          action: vmctl reload

      - alert: TenureBudgetNearlySpent
        expr: tenure_daemon_memory_bytes / tenure_daemon_memory_budget_bytes > 0.9
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is about to refuse work for lack of memory"
          action: vmctl top --sort memory

      - alert: TenureDatabaseAway
        expr: tenure_daemon_store_away == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the fleet's database"
          action: vmctl doctor

      - alert: TenureMixedVersions
        expr: count by (job) (count by (job, version) (tenure_daemon_info)) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The daemons of {{ $labels.job }} have run {{ $value }} versions for an hour"
          action: vmctl status

      - alert: TenureStateNearlyFull
        expr: |
          max without (instance) ((tenure_state_bytes + tenure_bucket_bytes) / tenure_state_limit_bytes) > 0.9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The instances and buckets of {{ $labels.tenant }} take {{ $value | humanizePercentage }} of max_state"
          action: "vmctl -t {{ $labels.tenant }} limits"

      - alert: TenureWorkerRestarting
        expr: increase(tenure_worker_restarts_total[10m]) > 2
        labels: {severity: critical}
        annotations:
          summary: "The worker of {{ $labels.tenant }} keeps dying"
          action: "vmctl -t {{ $labels.tenant }} logs"

      - alert: TenureCallsFailing
        expr: |
          sum without (outcome) (rate(tenure_calls_total{outcome!~"ok|cancelled"}[5m]))
            / sum without (outcome) (rate(tenure_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls of {{ $labels.tenant }} fail"
          action: "vmctl -t {{ $labels.tenant }} logs"

      - alert: TenureHttpFailing
        expr: |
          sum without (status) (rate(tenure_http_requests_total{status=~"5..|cut_off"}[5m]))
            / sum without (status) (rate(tenure_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the HTTP requests for {{ $labels.tenant }} fail"
          action: "vmctl -t {{ $labels.tenant }} logs"

      - alert: TenureOutboundFailing
        expr: |
          sum without (status) (rate(tenure_outbound_requests_total{status=~"denied|failed"}[5m]))
            / sum without (status) (rate(tenure_outbound_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests that {{ $labels.tenant }} makes get no response"
          action: "vmctl -t {{ $labels.tenant }} logs"

      - alert: TenureInstancesRollingBack
        expr: rate(tenure_instance_rollbacks_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Durable instances of {{ $labels.tenant }} are rolled back {{ $value | humanize }} times a second"
          action: "vmctl -t {{ $labels.tenant }} logs"

      - alert: TenureOutOfMemory
        expr: increase(tenure_calls_total{outcome="out_of_memory"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Calls of {{ $labels.tenant }} were stopped for lack of memory"
          action: "vmctl -t {{ $labels.tenant }} heap"

      - alert: TenureCollectingTooMuch
        expr: rate(tenure_gc_pause_seconds_sum[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} is paused {{ $value | humanizePercentage }} of the time"
          action: "vmctl -t {{ $labels.tenant }} gc log"

      - alert: TenureLongPauses
        expr: histogram_quantile(0.99, rate(tenure_gc_pause_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The 99th percentile of the pauses of {{ $labels.tenant }} is above 100 ms"
          action: "vmctl -t {{ $labels.tenant }} gc log"

      - alert: TenureCallsQueueing
        expr: min_over_time(tenure_queue_depth{queue="call"}[5m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "More than 100 calls of {{ $labels.tenant }} have been waiting at all times for 5 minutes"
          action: "vmctl call list {{ $labels.tenant }}"

      - alert: TenureOptimizerFault
        expr: increase(tenure_functions_rejected_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The optimiser failed its own checks on a function of {{ $labels.tenant }}, which runs unoptimised"
          action: Report the line that journalctl -u tenure shows for it, with the module
