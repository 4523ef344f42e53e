# hostwise crawl URL --config parse_filter.yaml
plugins:
  parse_filters: [parse_filter:Outline]
