# docs/guides/operate-a-cluster.md says what to do about each.
groups:
  - name: hostwise
    rules:
      # URLs that wait for Retry-After, a retry or a paused job are not in flight, so they do not set this off.
      - alert: HostwiseCrawlStalled
        expr: |
          sum by (namespace) (hostwise_frontier_in_flight_urls) > 0
          unless sum by (namespace) (rate(hostwise_status_outcomes_total[10m])) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: URLs have been handed out, but none has been answered for 15 minutes.

      # The second part stands in for the first when no replica is left to report.
      - alert: HostwiseServiceDown
        expr: |
          (
            count by (namespace) (sum by (namespace, service) (hostwise_owned_partitions) > 0)
            or 0 * count by (namespace) (last_over_time(hostwise_owned_partitions[1h]))
          ) < 6
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Only {{ $value }} of the 6 services have a working replica.

      - alert: HostwiseServiceBlocked
        expr: max by (namespace, service) (hostwise_service_blocked) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A failing disk, store or broker is holding up {{ $labels.service }}.

      # The second part catches a loss at start-up, which comes before the first scrape.
      - alert: HostwiseDataLoss
        expr: |
          sum by (namespace) (
            increase(hostwise_retention_losses_total[1h]) > 0
            or (hostwise_retention_losses_total > 0 unless last_over_time(hostwise_retention_losses_total[1h] offset 1h))
          )
        labels:
          severity: critical
        annotations:
          summary: Kafka deleted messages before they were read.

      - alert: HostwiseDispatchHeld
        expr: max by (namespace) (hostwise_dispatch_held) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The crawl has been waiting for the archiver for 15 minutes.

      # The floor leaves out a crawl that only asks a resting host again now and then.
      - alert: HostwiseErrorRateHigh
        expr: |
          sum by (namespace) (rate(hostwise_fetcher_requests_total{result=~"error|5xx"}[10m]))
          / sum by (namespace) (rate(hostwise_fetcher_requests_total[10m])) > 0.25
          and sum by (namespace) (rate(hostwise_fetcher_requests_total[10m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx or no reply."

      - alert: HostwiseConsumerLagHigh
        expr: sum by (namespace, service, topic) (hostwise_consumer_lag) > 10000
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} is {{ $value | humanize }} messages behind on {{ $labels.topic }}."

      - alert: HostwiseDeadLetters
        expr: |
          sum by (namespace, service) (
            increase(hostwise_dead_letters_total[15m]) > 0
            or (hostwise_dead_letters_total > 0 unless last_over_time(hostwise_dead_letters_total[1h] offset 15m))
          )
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} could not process some messages."
