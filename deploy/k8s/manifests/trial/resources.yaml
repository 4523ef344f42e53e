# Written from the chart by `make generate`.
apiVersion: v1
kind: Namespace
metadata:
  name: hostwise
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hostwise-fixed
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: fixed
    app.kubernetes.io/version: 1.0.0
immutable: true
data:
  kafka.bootstrap_servers: the trial broker
  kafka.partitions: '24'
  kafka.topic_prefix: hostwise
  politeness.queue_mode: host
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hostwise-kafka
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: kafka
    app.kubernetes.io/version: 1.0.0
data:
  lone-broker.sh: "#!/bin/sh\n# Starts a Kafka broker that has no peers. Usage: lone-broker.sh\
    \ PROPERTIES java OPTION...\nset -eu\nproperties=$1\nshift\n\n\"$@\" kafka.tools.StorageTool\
    \ format --standalone --ignore-formatted --cluster-id aG9zdHdpc2UtYnJva2VyAA --config\
    \ \"$properties\"\n\n# The controller first runs alone, until it has noted that\
    \ the broker is gone. Otherwise the broker starts as the\n# leader that it was,\
    \ is then deposed, and drops the ends of transactions in between: see docs/kafka.md.\n\
    listener=$(grep '^listeners=' \"$properties\" | grep -o 'CONTROLLER://[^,]*')\n\
    log=$(mktemp)\n\"$@\" -Dlog4j2.level=INFO -Dorg.slf4j.simpleLogger.defaultLogLevel=info\
    \ kafka.Kafka \"$properties\" \\\n  --override process.roles=controller --override\
    \ broker.session.timeout.ms=1000 \\\n  --override \"listeners=$listener\" --override\
    \ \"advertised.listeners=$listener\" >\"$log\" 2>&1 &\ncontroller=$!\ntrap 'kill\
    \ \"$controller\"; exit 1' INT TERM\n\nseconds_active=0 # a new disk has no broker\
    \ to fence\nuntil grep -q 'Fencing broker' \"$log\" || [ \"$seconds_active\" -ge\
    \ 8 ]; do\n  kill -0 \"$controller\" 2>/dev/null || { cat \"$log\" >&2; exit 1;\
    \ }\n  if grep -q 'Performing controller activation' \"$log\"; then seconds_active=$((seconds_active\
    \ + 1)); fi\n  sleep 1\ndone\nsleep 1 # for the record to reach the disk\nkill\
    \ \"$controller\"\nwait \"$controller\" || true\nrm \"$log\"\n\nexec \"$@\" kafka.Kafka\
    \ \"$properties\"\n"
  server.properties: 'process.roles=broker,controller

    node.id=1

    log.dirs=/data/kafka

    listeners=PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093

    advertised.listeners=PLAINTEXT://hostwise-kafka.hostwise.svc:9092,CONTROLLER://127.0.0.1:9093

    controller.listener.names=CONTROLLER

    controller.quorum.bootstrap.servers=127.0.0.1:9093

    auto.create.topics.enable=false

    offsets.topic.replication.factor=1

    offsets.topic.num.partitions=4

    transaction.state.log.replication.factor=1

    transaction.state.log.min.isr=1

    transaction.state.log.num.partitions=4

    controlled.shutdown.enable=false

    log.cleaner.dedupe.buffer.size=33554432

    log.segment.bytes=67108864

    '
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hostwise-archiver
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: archiver
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: archiver
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: archiver
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/output: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                hostwise/output: hostwise
            topologyKey: kubernetes.io/hostname
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: archiver
        args:
        - run
        - archiver
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        - name: output
          mountPath: /output
        ports:
        - name: metrics
          containerPort: 9464
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
      - name: state
        emptyDir: {}
      - name: output
        persistentVolumeClaim:
          claimName: hostwise-output
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hostwise-control
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: control
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: control
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: control
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/output: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                hostwise/output: hostwise
            topologyKey: kubernetes.io/hostname
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 192Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: control
        args:
        - run
        - control
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 192Mi
        env:
        - name: HOME
          value: /tmp
        - name: HOSTWISE_API__URL
          value: http://127.0.0.1:8080
        - name: HOSTWISE_API__TOKEN
          valueFrom:
            secretKeyRef:
              name: hostwise
              key: api-token
        - name: HOSTWISE_SECRETS__KEY
          valueFrom:
            secretKeyRef:
              name: hostwise
              key: secrets-key
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        - name: output
          mountPath: /output
        ports:
        - name: metrics
          containerPort: 9464
        - name: api
          containerPort: 8080
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
      - name: state
        emptyDir: {}
      - name: output
        persistentVolumeClaim:
          claimName: hostwise-output
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hostwise-fetcher
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: fetcher
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: fetcher
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: fetcher
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/output: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                hostwise/output: hostwise
            topologyKey: kubernetes.io/hostname
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 200m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: fetcher
        args:
        - run
        - fetcher
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 200m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        - name: HOSTWISE_SECRETS__KEY
          valueFrom:
            secretKeyRef:
              name: hostwise
              key: secrets-key
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        - name: output
          mountPath: /output
        ports:
        - name: metrics
          containerPort: 9464
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
      - name: state
        emptyDir: {}
      - name: output
        persistentVolumeClaim:
          claimName: hostwise-output
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hostwise-parser
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: parser
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: parser
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/component: parser
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/output: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                hostwise/output: hostwise
            topologyKey: kubernetes.io/hostname
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 200m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: parser
        args:
        - run
        - parser
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 200m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        - name: output
          mountPath: /output
        ports:
        - name: metrics
          containerPort: 9464
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
      - name: state
        emptyDir: {}
      - name: output
        persistentVolumeClaim:
          claimName: hostwise-output
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hostwise-fetcher
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: fetcher
    app.kubernetes.io/version: 1.0.0
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: fetcher
  policyTypes:
  - Egress
  egress:
  - to:
    - ipBlock:
        cidr: 0.0.0.0/0
        except:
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
    - ipBlock:
        cidr: ::/0
        except:
        - fc00::/7
        - fe80::/10
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
  - ports:
    - port: 9092
    to:
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: kafka
          app.kubernetes.io/instance: hostwise
          app.kubernetes.io/name: hostwise
  - ports:
    - port: 8000
    to:
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: test
          app.kubernetes.io/instance: hostwise
          app.kubernetes.io/name: hostwise
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hostwise-output
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: output
    app.kubernetes.io/version: 1.0.0
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 20Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-archiver
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: archiver
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: archiver
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-control
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: control
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: control
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-fetcher
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: fetcher
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: fetcher
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-frontier
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: frontier
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: frontier
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-parser
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: parser
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: parser
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hostwise-status
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: status
    app.kubernetes.io/version: 1.0.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: status
---
apiVersion: v1
kind: Service
metadata:
  name: hostwise-control
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: control
    app.kubernetes.io/version: 1.0.0
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: control
  ports:
  - name: api
    port: 8080
    targetPort: api
---
apiVersion: v1
kind: Service
metadata:
  name: hostwise-kafka
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: kafka
    app.kubernetes.io/version: 1.0.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: kafka
  ports:
  - name: kafka
    port: 9092
---
apiVersion: v1
kind: Service
metadata:
  name: hostwise-metrics
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: metrics
    app.kubernetes.io/version: 1.0.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    hostwise/role: service
  ports:
  - name: metrics
    port: 9464
    targetPort: metrics
---
apiVersion: v1
kind: Service
metadata:
  name: hostwise-test
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: test
    app.kubernetes.io/version: 1.0.0
spec:
  selector:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: test
  ports:
  - name: site
    port: 8000
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hostwise
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/version: 1.0.0
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hostwise-frontier
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: frontier
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: frontier
  serviceName: hostwise-metrics
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata:
      name: state
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
  template:
    metadata:
      labels:
        app.kubernetes.io/component: frontier
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: frontier
        args:
        - run
        - frontier
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        ports:
        - name: metrics
          containerPort: 9464
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hostwise-kafka
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: kafka
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  serviceName: hostwise-kafka
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: kafka
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 20Gi
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hostwise
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/component: kafka
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 60
      containers:
      - name: kafka
        image: apache/kafka:4.3.2
        command:
        - sh
        - /config/lone-broker.sh
        - /config/server.properties
        args:
        - java
        - -Xmx512m
        - -Dlog4j2.level=WARN
        - -cp
        - /opt/kafka/libs/*
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 1536Mi
          requests:
            cpu: 200m
            memory: 640Mi
        volumeMounts:
        - name: config
          mountPath: /config
          readOnly: true
        - name: data
          mountPath: /data
        - name: tmp
          mountPath: /tmp
        ports:
        - name: kafka
          containerPort: 9092
        startupProbe:
          tcpSocket:
            port: kafka
          periodSeconds: 2
          failureThreshold: 300
        livenessProbe:
          tcpSocket:
            port: kafka
          failureThreshold: 6
        readinessProbe:
          tcpSocket:
            port: kafka
      volumes:
      - name: config
        configMap:
          name: hostwise-kafka
      - name: tmp
        emptyDir: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hostwise-status
  labels:
    app.kubernetes.io/name: hostwise
    app.kubernetes.io/instance: hostwise
    app.kubernetes.io/component: status
    app.kubernetes.io/version: 1.0.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: hostwise
      app.kubernetes.io/instance: hostwise
      app.kubernetes.io/component: status
  serviceName: hostwise-metrics
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata:
      name: state
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 10Gi
  template:
    metadata:
      labels:
        app.kubernetes.io/component: status
        app.kubernetes.io/instance: hostwise
        app.kubernetes.io/name: hostwise
        hostwise/role: service
      annotations:
        prometheus.io/port: '9464'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: hostwise
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 30
      initContainers:
      - name: topics
        args:
        - topics
        - create
        - --config
        - /etc/hostwise/settings.yaml
        - --set
        - kafka.connect_timeout=120
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
      containers:
      - name: status
        args:
        - run
        - status
        - --config
        - /etc/hostwise/settings.yaml
        command:
        - hostwise
        image: hostwise:1.0.0
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        resources:
          limits:
            memory: 2Gi
          requests:
            cpu: 100m
            memory: 256Mi
        env:
        - name: HOME
          value: /tmp
        volumeMounts:
        - name: settings
          mountPath: /etc/hostwise
          readOnly: true
        - name: tmp
          mountPath: /tmp
        - name: state
          mountPath: /state
        ports:
        - name: metrics
          containerPort: 9464
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 300
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 5
          timeoutSeconds: 5
      volumes:
      - name: settings
        configMap:
          name: hostwise-settings
      - name: tmp
        emptyDir: {}
