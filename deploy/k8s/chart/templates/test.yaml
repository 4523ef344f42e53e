{{- $name := include "hostwise.name" . }}
{{- $settings := include "hostwise.settings" . | fromYaml }}
{{- /* Not a hook: fetchers may reach this address, so it must never pass to another Service. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "hostwise.metadata" (list . "test") | nindent 2 }}
spec:
  selector:
    {{- include "hostwise.selector" (list . "test") | nindent 4 }}
  ports:
    - {name: site, port: 8000}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "hostwise.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "hostwise.podDefaults" (list . .Values.common) | nindent 2 }}
  restartPolicy: Never
  nodeSelector: {{ toJson .Values.common.nodeSelector }}
  tolerations: {{ toJson .Values.common.tolerations }}
  containers:
    - name: test
      command: [python, -c, {{ .Files.Get "files/test_crawl.py" | toJson }}, "http://{{ $name }}-test:8000"]
      {{- include "hostwise.image" (list . .Values.image) | nindent 6 }}
      {{- include "hostwise.containerDefaults" .Values.common | nindent 6 }}
      resources:
        requests: {cpu: 50m, memory: 128Mi}
        limits: {memory: 512Mi}
      env:
        - {name: HOME, value: /tmp}
        - {name: HOSTWISE_API__URL, value: "http://{{ $name }}-control:{{ int $settings.api.port }}"}
        - {name: HOSTWISE_KAFKA__CONNECT_TIMEOUT, value: "60"}
        - name: HOSTWISE_API__TOKEN
          valueFrom:
            secretKeyRef: {name: {{ include "hostwise.secretName" . | quote }}, key: api-token}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: tmp
      emptyDir: {}
