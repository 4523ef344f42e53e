{{- $settings := include "hostwise.settings" . | fromYaml -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "hostwise.metadata" (list . "control") | nindent 2 }}
  {{- with .Values.control.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.control.service.type }}
  selector:
    {{- include "hostwise.selector" (list . "control") | nindent 4 }}
  ports:
    - {name: api, port: {{ int $settings.api.port }}, targetPort: api}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hostwise.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A replica that is restoring is not ready, and its progress is worth scraping. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "hostwise.selector" (list .) | nindent 4 }}
    hostwise/role: service
  ports:
    - {name: metrics, port: {{ int $settings.metrics.port }}, targetPort: metrics}
