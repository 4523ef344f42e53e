apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hostwise.metadata" (list .) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- if not .Values.credentials.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "hostwise.name" .)).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "hostwise.metadata" (list .) | nindent 2 }}
  annotations:
    {{- /* The topics outlive the release, and hold passwords that only this key opens. */}}
    helm.sh/resource-policy: keep
data:
  {{- range list "api-token" "secrets-key" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
