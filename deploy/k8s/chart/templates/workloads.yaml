{{- range $service := list "control" "status" "frontier" "fetcher" "parser" "archiver" }}
{{- $values := get $.Values $service }}
---
apiVersion: apps/v1
kind: {{ if $values.volume }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  {{- include "hostwise.metadata" (list $ $service) | nindent 2 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $values) }}
  replicas: {{ int $values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "hostwise.selector" (list $ $service) | nindent 6 }}
  {{- with $values.volume }}
  serviceName: {{ include "hostwise.name" $ }}-metrics
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        {{- include "hostwise.claim" (list "ReadWriteOnce" .) | nindent 8 }}
  {{- else }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  template:
    {{- include "hostwise.servicePod" (list $ $service) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hostwise.metadata" (list $ $service) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hostwise.selector" (list $ $service) | nindent 6 }}
{{- end }}
