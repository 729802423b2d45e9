groups:
  - name: acemq-tui
    rules:
      - alert: DeadLetterWatcherMissing
        expr: absent(acemq_interval_seconds)
        for: 5m
        annotations:
          summary: No watcher is being scraped.

      - alert: DeadLetterWatcherStalled
        expr: time() - acemq_last_pass_timestamp_seconds > 3 * acemq_interval_seconds + 300
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} has not finished a pass for a while. Its log says why."

      - alert: DeadLettersOld
        expr: acemq_oldest_dead_letter_seconds > 4 * 3600
        for: 5m
        annotations:
          summary: "{{ $labels.queue }} has a message that first failed {{ $value | humanizeDuration }} ago."

      - alert: DeadLettersPilingUp
        expr: acemq_dead_letters > 1000
        for: 15m
        annotations:
          summary: "{{ $labels.queue }} has {{ $value }} messages."

      - alert: DeadLetterQueueSkipped
        expr: acemq_queue_skipped == 1
        for: 30m
        annotations:
          summary: "{{ $labels.queue }} is not covered: {{ $labels.reason }}. acemq-tui protect lifts a delivery limit."

      - alert: DeadLetterProtectionLapsed
        expr: acemq_protection_lapsed == 1
        annotations:
          summary: "The protection of {{ $labels.queue }} is {{ $labels.kind }}. acemq-tui doctor says why."

      - alert: DeadLettersStuck
        expr: acemq_stuck_dead_letters > 0
        for: 30m
        annotations:
          summary: "{{ $labels.queue }} has messages that are due and cannot be moved. watch --dry-run says why."

      - alert: DeadLetterRulePaused
        expr: acemq_rule_paused > 0
        for: 30m
        annotations:
          summary: "The rule {{ $labels.rule }} is paused, as its runs keep failing."

      - alert: DeadLetterRulesNotReloaded
        expr: acemq_reload_failed == 1
        annotations:
          summary: "{{ $labels.instance }} has refused its rules file, and runs on an older one."

      - alert: DeadLetterAlertsUnsent
        expr: acemq_unsent_alerts > 0
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} has alerts that a webhook does not take. Its log says why."
