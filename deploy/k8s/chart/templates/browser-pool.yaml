{{- if .Values.browserPool.enabled }}
{{- $pool := .Values.browserPool }}
apiVersion: v1
kind: Service
metadata:
  {{- include "hostwise.metadata" (list . "browser") | nindent 2 }}
spec:
  selector:
    {{- include "hostwise.selector" (list . "browser") | nindent 4 }}
  ports:
    - {name: devtools, port: 9222, targetPort: devtools}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hostwise.metadata" (list . "browser") | nindent 2 }}
spec:
  replicas: {{ int $pool.replicas }}
  selector:
    matchLabels:
      {{- include "hostwise.selector" (list . "browser") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "hostwise.selector" (list . "browser") | nindent 8 }}
    spec:
      {{- /* Not the services' account, which may hold a cloud role. */}}
      {{- omit (include "hostwise.podDefaults" (list . .Values.common) | fromYaml) "serviceAccountName" | toYaml | nindent 6 }}
      nodeSelector: {{ toJson $pool.nodeSelector }}
      tolerations: {{ toJson $pool.tolerations }}
      containers:
        - name: browser
          command: [python, /opt/browser_pool.py]
          args: [--host, "", --port, "9222", --browsers, {{ int $pool.browsersPerReplica | quote }}]
          {{- include "hostwise.image" (list . (include "hostwise.browserImage" . | fromYaml)) | nindent 10 }}
          {{- include "hostwise.containerDefaults" .Values.common | nindent 10 }}
          resources:
            {{- toYaml $pool.resources | nindent 12 }}
          env:
            - {name: HOME, value: /tmp}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: devtools, containerPort: 9222}
          livenessProbe:
            httpGet: {path: /healthz, port: devtools}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: devtools}
            timeoutSeconds: 5
      volumes:
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hostwise.metadata" (list . "browser") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hostwise.selector" (list . "browser") | nindent 6 }}
{{- end }}
