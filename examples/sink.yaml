# hostwise crawl URL --config sink.yaml
plugins:
  sinks:
    - use: sink:Sqlite
      params: {path: search.db}
