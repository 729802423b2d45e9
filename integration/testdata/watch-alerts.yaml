# For: promtool test rules
rule_files: [../../docs/watch/prometheus-alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'acemq_interval_seconds{instance="stalled"}', values: 30+0x40}
      - {series: 'acemq_last_pass_timestamp_seconds{instance="stalled"}', values: 0+0x40}
      - {series: 'acemq_interval_seconds{instance="well"}', values: 30+0x40}
      - {series: 'acemq_last_pass_timestamp_seconds{instance="well"}', values: 0+60x40}
      - {series: 'acemq_queue_skipped{queue="orders.dlq",reason="delivery_limit"}', values: 1+0x40}
    alert_rule_test:
      - {eval_time: 35m, alertname: DeadLetterWatcherMissing}
      - eval_time: 35m
        alertname: DeadLetterWatcherStalled
        exp_alerts:
          - exp_labels: {instance: stalled}
            exp_annotations: {summary: stalled has not finished a pass for a while. Its log says why.}
      - eval_time: 35m
        alertname: DeadLetterQueueSkipped
        exp_alerts:
          - exp_labels: {queue: orders.dlq, reason: delivery_limit}
            exp_annotations: {summary: "orders.dlq is not covered: delivery_limit. acemq-tui protect lifts a delivery limit."}
