{{- $name := include "hostwise.name" . }}
{{- $release := printf "namespace=%q,job=\"%s-metrics\"" .Release.Namespace $name }}
{{- range $service := list "fetcher" "parser" "archiver" }}
{{- $scaling := (get $.Values $service).autoscaling }}
{{- if $scaling.enabled }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
{{- fail (printf "%s.autoscaling.minReplicas is above its maxReplicas." $service) }}
{{- end }}
{{- /* Replicas beyond the partition count would be idle. */}}
{{- $most := min $scaling.maxReplicas $.Values.settings.kafka.partitions }}
{{- $least := min $scaling.minReplicas $most }}
---
{{- if eq $.Values.autoscaler.kind "hpa" }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "hostwise.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-{{ $service }}}
  minReplicas: {{ $least }}
  maxReplicas: {{ $most }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ $scaling.cpu | quote }}}
{{- else }}
{{- /* Not the lag on `urls`: the frontier's credit keeps that small however much work is waiting. */}}
{{- $signals := dict (printf "sum(hostwise_consumer_lag{%s,service=%q})" $release $service) $scaling.lag }}
{{- if eq $service "fetcher" }}
{{- $signals = dict
  (printf "sum(hostwise_frontier_ready_queues{%s})" $release) $scaling.readyQueues
  (printf "100 * sum(hostwise_fetcher_active_requests{%s} / hostwise_fetcher_max_requests{%s})" $release $release) $scaling.saturationPercent }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "hostwise.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}-{{ $service }}}
  minReplicaCount: {{ $least }}
  maxReplicaCount: {{ $most }}
  triggers:
    - type: cpu
      metricType: AverageValue
      metadata:
        value: {{ $scaling.cpu | quote }}
    {{- range $query, $perReplica := $signals }}
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ required "KEDA needs autoscaler.prometheusUrl." $.Values.autoscaler.prometheusUrl | quote }}
        query: {{ $query | quote }}
        threshold: {{ int $perReplica | quote }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
