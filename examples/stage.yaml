# hostwise crawl URL --config stage.yaml
plugins:
  stages:
    - use: stage:Quality
      params: {min_words: 2}
