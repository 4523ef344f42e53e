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
  kafka.bootstrap_servers: your own Kafka
  kafka.partitions: '24'
  kafka.topic_prefix: hostwise
  politeness.queue_mode: host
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
  - ReadWriteMany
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
