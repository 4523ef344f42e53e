# Written from the chart by `make generate`.
api:
  port: 8080
http:
  allow_hosts:
  - hostwise-test
kafka:
  bootstrap_servers: kafka.example.org:9092
  partitions: 24
  topic_prefix: hostwise
metrics:
  port: 9464
output:
  path: /output
politeness:
  queue_mode: host
state:
  path: /state
