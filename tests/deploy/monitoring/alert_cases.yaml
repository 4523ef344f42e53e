# For `promtool test rules`.
rule_files: [../../../deploy/k8s/chart/files/alerts.yaml]
tests:
  - name: only URLs in flight with no answers are a stall
    interval: 1m
    input_series:
      - {series: 'hostwise_frontier_in_flight_urls{namespace="stuck"}', values: 40x60}
      - {series: 'hostwise_status_outcomes_total{namespace="stuck"}', values: 0+60x10 600x50}
      - {series: 'hostwise_frontier_in_flight_urls{namespace="never-answered"}', values: 1x20 0x40}
      - {series: 'hostwise_frontier_in_flight_urls{namespace="slow"}', values: 2x60}
      - {series: 'hostwise_status_outcomes_total{namespace="slow"}', values: 0+1x60}
      - {series: 'hostwise_urls_pending{namespace="retry-after"}', values: 5000x60}
      - {series: 'hostwise_frontier_in_flight_urls{namespace="retry-after"}', values: 9x4 0x24 2 0x30}
      - {series: 'hostwise_status_outcomes_total{namespace="retry-after"}', values: 0+9x4 45x25 47x30}
      - {series: 'hostwise_paused_jobs{namespace="paused"}', values: 1x60}
      - {series: 'hostwise_frontier_in_flight_urls{namespace="paused"}', values: 9 0x59}
      - {series: 'hostwise_status_outcomes_total{namespace="paused"}', values: 0 9x59}
    alert_rule_test:
      - eval_time: 18m
        alertname: HostwiseCrawlStalled
        exp_alerts:
          - exp_labels: {namespace: never-answered, severity: critical}
            exp_annotations: &stalled {summary: "URLs have been handed out, but none has been answered for 15 minutes."}
      - eval_time: 55m
        alertname: HostwiseCrawlStalled
        exp_alerts: [{exp_labels: {namespace: stuck, severity: critical}, exp_annotations: *stalled}]

  - name: a restart is not an outage, but a missing service is, and so are all six
    interval: 1m
    input_series:
      - {series: 'hostwise_owned_partitions{service="control",pod="leader"}', values: 1x30 stale}
      - {series: 'hostwise_owned_partitions{service="control",pod="standby"}', values: 0x30 stale}
      - {series: 'hostwise_owned_partitions{service="status"}', values: 24x4 stale 0 24x23 stale}
      - {series: 'hostwise_owned_partitions{service="frontier"}', values: 24x15 stale}
      - {series: 'hostwise_owned_partitions{service="fetcher"}', values: 24x30 stale}
      - {series: 'hostwise_owned_partitions{service="parser"}', values: 24x30 stale}
      - {series: 'hostwise_owned_partitions{service="archiver"}', values: 24x30 stale}
    alert_rule_test:
      - {eval_time: 6m, alertname: HostwiseServiceDown}
      - {eval_time: 15m, alertname: HostwiseServiceDown}
      - eval_time: 25m
        alertname: HostwiseServiceDown
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: Only 5 of the 6 services have a working replica.}}
      - eval_time: 45m
        alertname: HostwiseServiceDown
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: Only 0 of the 6 services have a working replica.}}

  - name: a lasting block or hold
    interval: 1m
    input_series:
      - {series: 'hostwise_service_blocked{service="archiver",pod="a"}', values: 1x20}
      - {series: 'hostwise_service_blocked{service="archiver",pod="b"}', values: 0x20}
      - {series: 'hostwise_service_blocked{service="status"}', values: 0x7 1 1 1 0x10}
      - {series: hostwise_dispatch_held, values: 1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: HostwiseServiceBlocked
        exp_alerts:
          - exp_labels: {service: archiver, severity: critical}
            exp_annotations: {summary: "A failing disk, store or broker is holding up archiver."}
      - {eval_time: 10m, alertname: HostwiseDispatchHeld}
      - eval_time: 20m
        alertname: HostwiseDispatchHeld
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The crawl has been waiting for the archiver for 15 minutes.}

  - name: a loss or a dead letter counts once, even before the first scrape
    interval: 1m
    input_series:
      - {series: 'hostwise_retention_losses_total{namespace="none"}', values: 0x200}
      - {series: 'hostwise_retention_losses_total{namespace="later"}', values: 0x70 1x130}
      - {series: 'hostwise_retention_losses_total{namespace="at-start"}', values: _x70 1x130}
      - {series: 'hostwise_dead_letters_total{service="status"}', values: 0x200}
      - {series: 'hostwise_dead_letters_total{service="parser"}', values: 0x70 3x130}
      - {series: 'hostwise_dead_letters_total{service="control"}', values: _x70 1x130}
    alert_rule_test:
      - eval_time: 75m
        alertname: HostwiseDataLoss
        exp_alerts:
          - exp_labels: {namespace: later, severity: critical}
            exp_annotations: &lost {summary: Kafka deleted messages before they were read.}
          - {exp_labels: {namespace: at-start, severity: critical}, exp_annotations: *lost}
      - eval_time: 75m
        alertname: HostwiseDeadLetters
        exp_alerts:
          - exp_labels: {service: parser, severity: warning}
            exp_annotations: {summary: parser could not process some messages.}
          - exp_labels: {service: control, severity: warning}
            exp_annotations: {summary: control could not process some messages.}
      - {eval_time: 90m, alertname: HostwiseDeadLetters}
      - {eval_time: 140m, alertname: HostwiseDataLoss}

  - name: dead links and the odd 503 are not an error rate
    interval: 1m
    input_series:
      - {series: 'hostwise_fetcher_requests_total{namespace="failing",result="2xx"}', values: 0+60x30}
      - {series: 'hostwise_fetcher_requests_total{namespace="failing",result="5xx"}', values: 0+30x30}
      - {series: 'hostwise_fetcher_requests_total{namespace="failing",result="error"}', values: 0+30x30}
      - {series: 'hostwise_fetcher_requests_total{namespace="dead-links",result="4xx"}', values: 0+600x30}
      - {series: 'hostwise_fetcher_requests_total{namespace="dead-links",result="5xx"}', values: 0+6x30}
      - {series: 'hostwise_fetcher_requests_total{namespace="retry-after",result="5xx"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: HostwiseErrorRateHigh
        exp_alerts:
          - exp_labels: {namespace: failing, severity: warning}
            exp_annotations: {summary: 50% of requests get a 5xx or no reply.}

  - name: lag adds up over replicas, and a burst passes
    interval: 1m
    input_series:
      - {series: 'hostwise_consumer_lag{service="parser",topic="fetched",pod="a"}', values: 6000x20}
      - {series: 'hostwise_consumer_lag{service="parser",topic="fetched",pod="b"}', values: 6000x20}
      - {series: 'hostwise_consumer_lag{service="control",topic="seeds"}', values: 0x10 900000x10}
    alert_rule_test:
      - eval_time: 20m
        alertname: HostwiseConsumerLagHigh
        exp_alerts:
          - exp_labels: {service: parser, topic: fetched, severity: warning}
            exp_annotations: {summary: parser is 12k messages behind on fetched.}
