# echo URL > inbox.txt; hostwise crawl --config seed_source.yaml
plugins:
  seed_sources:
    - use: seed_source:Inbox
      params: {path: inbox.txt, done: done.txt}
