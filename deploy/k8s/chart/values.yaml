# Hostwise's own settings, under their own names (docs/settings.md). A change rolls the pods.
# The three that are given here are fixed at install.
settings:
  kafka:
    # Without this, the release is a trial: it runs a single-node broker of its own.
    # bootstrap_servers: kafka-bootstrap.kafka.svc:9092
    topic_prefix: hostwise
    partitions: 24
  politeness:
    queue_mode: host
  # Without an object-store URL, output goes to the volume under `output`.
  # output:
  #   path: s3://bucket/crawls

image:
  repository: hostwise
  tag: ""  # the chart's appVersion
  digest: ""  # sha256:..., which then decides
  pullPolicy: IfNotPresent
  pullSecrets: []

# Names of Secrets in the release's namespace.
credentials:
  # With the keys `api-token` and `secrets-key`. By default the chart generates one, once.
  existingSecret: ""
  # The keys of these become environment variables, only in the pods that need them.
  kafka: ""    # every service: HOSTWISE_KAFKA__SASL_PASSWORD
  control: ""  # control: HOSTWISE_API__TOKENS
  store: ""    # those that use output: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
  fetcher: ""  # fetchers: HOSTWISE_PROXY__URL, HOSTWISE_HTTP__BASIC_AUTH
  index: ""    # archivers: HOSTWISE_INDEX__PASSWORD or HOSTWISE_INDEX__API_KEY
  # With the key `ca.crt`: the private authority of the server at settings.index.url.
  indexAuthority: ""

serviceAccount:
  annotations: {}  # such as a cloud role for the object store

# The output volume: ReadWriteMany, or ReadWriteOnce in a trial. It outlives the release.
output:
  existingClaim: ""
  storageClass: ""
  size: 20Gi

# For every service. Each key may also be given under one service, where it adds to a map or a list.
common:
  image: {repository: "", tag: "", digest: ""}  # what differs from `image`
  # These meet the `restricted` profile. On OpenShift, set the three ids to null.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""
  terminationGracePeriodSeconds: 30  # a service drains for up to 10 s, then leaves its group

control:
  replicas: 1  # further ones stand by
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1Gi}

status:
  replicas: 1
  volume:  # one per replica; fixed at install
    storageClass: ""
    size: 10Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

frontier:
  replicas: 1
  volume:
    storageClass: ""
    size: 10Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

fetcher:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 12
    cpu: 700m
    readyQueues: 200  # KEDA: hosts with URLs due now, per replica
    saturationPercent: 70  # KEDA: of fetcher.concurrency
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 2Gi}

parser:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 12
    cpu: 700m
    lag: 500  # KEDA: unread messages per replica
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 2Gi}

archiver:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 6
    cpu: 700m
    lag: 500
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

# What scales the services that have `autoscaling.enabled`.
autoscaler:
  kind: hpa  # on CPU; or `keda`, on CPU and the crawl's own metrics
  prometheusUrl: ""  # for KEDA, which also needs serviceMonitor.enabled

# Chromium in pods of its own, with no network access.
browserPool:
  enabled: false
  imageTag: ""  # the image's tag with `-browser` added; fetchers run it too
  imageDigest: ""
  replicas: 2
  browsersPerReplica: 8  # at most; each fetcher holds settings.browser.count, by default 2
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}

# Keeps fetchers off private ranges, but for DNS, the broker, the store, proxies and the browser pool.
networkPolicy:
  enabled: true
  privateRanges:
    - 0.0.0.0/8
    - 10.0.0.0/8
    - 100.64.0.0/10
    - 127.0.0.0/8
    - 169.254.0.0/16
    - 172.16.0.0/12
    - 192.0.0.0/24
    - 192.168.0.0/16
    - 198.18.0.0/15
    - 224.0.0.0/3
    - fc00::/7
    - fe80::/10
  # Lets fetchers get the pod's cloud role: `gke` for Workload Identity, `eks` for Pod Identity.
  cloudIdentity: ""
  # NetworkPolicy egress rules. Each list replaces what the chart works out from the settings (docs/deploying.md).
  broker: []
  store: []
  proxies: []

# These two need the Prometheus Operator. `labels` are what your Prometheus selects them by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}

trialBroker:
  image: apache/kafka:4.3.2
  volume:
    storageClass: ""
    size: 20Gi
  resources:
    requests: {cpu: 200m, memory: 640Mi}
    limits: {memory: 1536Mi}
