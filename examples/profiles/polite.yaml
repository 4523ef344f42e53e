# The same as Oracle Web Crawler's polite-crawl configuration.
# hostwise crawl URL --config examples/profiles/polite.yaml
politeness:
  delay: 1
  connections: 1
  max_crawl_delay: 30
fetcher:
  concurrency: 100
retry:
  max_attempts: 4
  delay: 5
