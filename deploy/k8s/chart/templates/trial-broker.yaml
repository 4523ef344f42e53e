{{- if include "hostwise.isTrial" . }}
{{- $name := print (include "hostwise.name" .) "-kafka" }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hostwise.metadata" (list . "kafka") | nindent 2 }}
data:
  lone-broker.sh: |
    {{- .Files.Get "files/lone-broker.sh" | trim | nindent 4 }}
  server.properties: |
    process.roles=broker,controller
    node.id=1
    log.dirs=/data/kafka
    listeners=PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
    advertised.listeners=PLAINTEXT://{{ $name }}.{{ .Release.Namespace }}.svc:9092,CONTROLLER://127.0.0.1:9093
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
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hostwise.metadata" (list . "kafka") | nindent 2 }}
spec:
  {{- /* Headless, because the broker connects to itself, which not every network allows through a cluster IP. */}}
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "hostwise.selector" (list . "kafka") | nindent 4 }}
  ports:
    - {name: kafka, port: 9092}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hostwise.metadata" (list . "kafka") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "hostwise.selector" (list . "kafka") | nindent 6 }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        {{- include "hostwise.claim" (list "ReadWriteOnce" .Values.trialBroker.volume) | nindent 8 }}
  template:
    metadata:
      labels:
        {{- include "hostwise.selector" (list . "kafka") | nindent 8 }}
    spec:
      {{- include "hostwise.podDefaults" (list . .Values.common) | nindent 6 }}
      terminationGracePeriodSeconds: 60
      containers:
        - name: kafka
          image: {{ .Values.trialBroker.image | quote }}
          {{- /* Not the image's own scripts, which write to the root file system. */}}
          command: [sh, /config/lone-broker.sh, /config/server.properties]
          args: [java, -Xmx512m, -Dlog4j2.level=WARN, -cp, "/opt/kafka/libs/*"]
          {{- include "hostwise.containerDefaults" .Values.common | nindent 10 }}
          resources:
            {{- toYaml .Values.trialBroker.resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: kafka, containerPort: 9092}
          startupProbe:
            tcpSocket: {port: kafka}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            tcpSocket: {port: kafka}
            failureThreshold: 6
          readinessProbe:
            tcpSocket: {port: kafka}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        - name: tmp
          emptyDir: {}
{{- end }}
