# hostwise crawl URL --config reader.yaml
plugins:
  readers: [reader:Mail]
