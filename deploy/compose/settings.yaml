kafka:
  bootstrap_servers: kafka:19092
  partitions: 6
output:
  path: /output
state:
  path: /state  # inside each container, and rebuilt from Kafka when that is replaced
browser:
  cdp_url: ws://browser:9222  # with `--profile browser`
  count: 2
