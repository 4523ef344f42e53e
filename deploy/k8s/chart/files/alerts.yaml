groups:
  - name: hostwise
    rules:
      - alert: HostwiseCrawlStalled
        expr: |
          sum by (namespace) (hostwise_urls_pending) > 0
          unless sum by (namespace) (rate(hostwise_status_outcomes_total[10m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: URLs are pending, but none has been fetched for 20 minutes.

      - alert: HostwiseErrorRateHigh
        expr: |
          sum by (namespace) (rate(hostwise_status_outcomes_total{status=~"FETCH_ERROR|ERROR"}[10m]))
          / sum by (namespace) (rate(hostwise_status_outcomes_total[10m])) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of fetches fail."

      - alert: HostwiseConsumerLagHigh
        expr: sum by (namespace, service, topic) (hostwise_consumer_lag) > 10000
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} is {{ $value | humanize }} messages behind on {{ $labels.topic }}."

      - alert: HostwiseDeadLetters
        expr: sum by (namespace) (increase(hostwise_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Some messages could not be processed. `hostwise dead-letters` lists them.
