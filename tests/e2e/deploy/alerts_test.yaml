# For `promtool test rules`. In each case the tenant or instance `bad` sets off the alert,
# and `good` stays just short of it.
rule_files: [../../../deploy/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tenure", instance="bad"}', values: 1 0x5}
      - {series: 'up{job="tenure", instance="good"}', values: 1 1 1 0 1 1}
      - {series: 'tenure_daemon_reload_failed{instance="bad"}', values: 1x5}
      - {series: 'tenure_daemon_reload_failed{instance="good"}', values: 1 1 0x3}
      - {series: 'tenure_daemon_memory_bytes{instance="bad"}', values: 91x5}
      - {series: 'tenure_daemon_memory_bytes{instance="good"}', values: 90x5}
      - {series: 'tenure_daemon_memory_budget_bytes{instance="bad"}', values: 100x5}
      - {series: 'tenure_daemon_memory_budget_bytes{instance="good"}', values: 100x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: TenureReloadRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad refused its configuration, and would not start with it
              action: vmctl reload
      - eval_time: 3m
        alertname: TenureBudgetNearlySpent
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: bad is about to refuse work for lack of memory
              action: vmctl top --sort memory
      - eval_time: 3m
        alertname: TenureDown
        exp_alerts:
          - exp_labels: {severity: critical, job: tenure, instance: bad}
            exp_annotations: {summary: bad does not answer, action: journalctl -u tenure}

  - interval: 1m
    input_series:
      - {series: 'tenure_worker_restarts_total{tenant="bad"}', values: 0+1x20}
      - {series: 'tenure_worker_restarts_total{tenant="good"}', values: 0x15 1x5}
      - {series: 'tenure_calls_total{tenant="bad", outcome="ok"}', values: 0+90x20}
      - {series: 'tenure_calls_total{tenant="bad", outcome="out_of_memory"}', values: 0+10x20}
      - {series: 'tenure_calls_total{tenant="good", outcome="ok"}', values: 0+96x20}
      - {series: 'tenure_calls_total{tenant="good", outcome="trap"}', values: 0+4x20}
      - {series: 'tenure_calls_total{tenant="good", outcome="cancelled"}', values: 0+4x20}
      - {series: 'tenure_calls_total{tenant="good", outcome="out_of_memory"}', values: 3x20}
      - {series: 'tenure_queue_depth{tenant="bad", queue="call"}', values: 101x20}
      - {series: 'tenure_queue_depth{tenant="good", queue="call"}', values: 500x17 0 500x2}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureWorkerRestarting
        exp_alerts:
          - exp_labels: {severity: critical, tenant: bad}
            exp_annotations: {summary: The worker of bad keeps dying, action: vmctl -t bad logs}
      - eval_time: 20m
        alertname: TenureCallsFailing
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations: {summary: 10% of the calls of bad fail, action: vmctl -t bad logs}
      - eval_time: 20m
        alertname: TenureOutOfMemory
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad, outcome: out_of_memory}
            exp_annotations: {summary: Calls of bad were stopped for lack of memory, action: vmctl -t bad heap}
      - eval_time: 20m
        alertname: TenureCallsQueueing
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad, queue: call}
            exp_annotations:
              summary: More than 100 calls of bad have been waiting at all times for 5 minutes
              action: vmctl call list bad

  - interval: 1m
    input_series:
      - {series: 'tenure_gc_pause_seconds_sum{tenant="bad"}', values: 0+30x20}
      - {series: 'tenure_gc_pause_seconds_sum{tenant="good"}', values: 0+14x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="bad", le="0.1"}', values: 0+90x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="bad", le="1"}', values: 0+100x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="bad", le="+Inf"}', values: 0+100x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="good", le="0.1"}', values: 0+995x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="good", le="1"}', values: 0+1000x20}
      - {series: 'tenure_gc_pause_seconds_bucket{tenant="good", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureCollectingTooMuch
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations: {summary: bad is paused 50% of the time, action: vmctl -t bad gc log}
      - eval_time: 20m
        alertname: TenureLongPauses
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations:
              summary: The 99th percentile of the pauses of bad is above 100 ms
              action: vmctl -t bad gc log

  - interval: 1m
    input_series:
      - {series: 'tenure_functions_rejected_total{tenant="bad"}', values: 0x10 1x10}
      - {series: 'tenure_functions_rejected_total{tenant="good"}', values: 0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureOptimizerFault
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations:
              summary: The optimiser failed its own checks on a function of bad, which runs unoptimised
              action: Report the line that journalctl -u tenure shows for it, with the module

  - interval: 1m
    input_series:
      - {series: 'tenure_daemon_store_away{instance="bad"}', values: 1x70}
      - {series: 'tenure_daemon_store_away{instance="good"}', values: 0x69 1}
      - {series: 'tenure_daemon_info{job="bad", instance="a", version="1"}', values: 1x70}
      - {series: 'tenure_daemon_info{job="bad", instance="b", version="2"}', values: 1x70}
      - {series: 'tenure_daemon_info{job="good", instance="a", version="2"}', values: 1x70}
      - {series: 'tenure_daemon_info{job="good", instance="b", version="2"}', values: 1x70}
    alert_rule_test:
      - eval_time: 70m
        alertname: TenureDatabaseAway
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: bad cannot reach the fleet's database, action: vmctl doctor}
      - eval_time: 70m
        alertname: TenureMixedVersions
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations: {summary: The daemons of bad have run 2 versions for an hour, action: vmctl status}

  - interval: 1m
    input_series:
      - {series: 'tenure_state_bytes{tenant="bad", instance="a"}', values: 50x20}
      - {series: 'tenure_bucket_bytes{tenant="bad", instance="a"}', values: 45x20}
      - {series: 'tenure_state_limit_bytes{tenant="bad", instance="a"}', values: 100x20}
      - {series: 'tenure_state_bytes{tenant="good", instance="a"}', values: 50x20}
      - {series: 'tenure_bucket_bytes{tenant="good", instance="a"}', values: 40x20}
      - {series: 'tenure_state_limit_bytes{tenant="good", instance="a"}', values: 100x20}
      - {series: 'tenure_http_requests_total{tenant="bad", status="200"}', values: 0+90x20}
      - {series: 'tenure_http_requests_total{tenant="bad", status="503"}', values: 0+4x20}
      - {series: 'tenure_http_requests_total{tenant="bad", status="5xx"}', values: 0+3x20}
      - {series: 'tenure_http_requests_total{tenant="bad", status="cut_off"}', values: 0+3x20}
      - {series: 'tenure_http_requests_total{tenant="good", status="404"}', values: 0+96x20}
      - {series: 'tenure_http_requests_total{tenant="good", status="500"}', values: 0+4x20}
      - {series: 'tenure_outbound_requests_total{tenant="bad", status="200"}', values: 0+90x20}
      - {series: 'tenure_outbound_requests_total{tenant="bad", status="denied"}', values: 0+5x20}
      - {series: 'tenure_outbound_requests_total{tenant="bad", status="failed"}', values: 0+5x20}
      - {series: 'tenure_outbound_requests_total{tenant="good", status="500"}', values: 0+96x20}
      - {series: 'tenure_outbound_requests_total{tenant="good", status="failed"}', values: 0+4x20}
      - {series: 'tenure_instance_rollbacks_total{tenant="bad"}', values: 0+120x20}
      - {series: 'tenure_instance_rollbacks_total{tenant="good"}', values: 0+59x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: TenureStateNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical, tenant: bad}
            exp_annotations:
              summary: The instances and buckets of bad take 95% of max_state
              action: vmctl -t bad limits
      - eval_time: 20m
        alertname: TenureHttpFailing
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations: {summary: 10% of the HTTP requests for bad fail, action: vmctl -t bad logs}
      - eval_time: 20m
        alertname: TenureOutboundFailing
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations: {summary: 10% of the requests that bad makes get no response, action: vmctl -t bad logs}
      - eval_time: 20m
        alertname: TenureInstancesRollingBack
        exp_alerts:
          - exp_labels: {severity: warning, tenant: bad}
            exp_annotations:
              summary: Durable instances of bad are rolled back 2 times a second
              action: vmctl -t bad logs
