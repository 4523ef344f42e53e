# hostwise crawl URL --config url_filter.yaml
plugins:
  url_filters:
    - use: url_filter:SkipSections
      params: {sections: [/tags/, /calendar/]}
