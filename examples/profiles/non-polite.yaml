# The same as Oracle Web Crawler's non-polite-crawl configuration. Use it only on your own servers.
# hostwise crawl URL --config examples/profiles/non-polite.yaml
politeness:
  delay: 0
  connections: 52
  max_crawl_delay: 30
fetcher:
  concurrency: 52
retry:
  max_attempts: 4
  delay: 5
