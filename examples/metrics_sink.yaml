# hostwise crawl URL --config metrics_sink.yaml
plugins:
  metrics_sinks:
    - use: metrics_sink:Csv
      params: {path: metrics.csv, prefix: hostwise_parser_}
