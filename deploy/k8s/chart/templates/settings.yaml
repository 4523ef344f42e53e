{{- include "hostwise.refuseSecretSettings" . -}}
{{- include "hostwise.refuseSharedPort" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hostwise.metadata" (list . "settings") | nindent 2 }}
data:
  settings.yaml: |
    {{- include "hostwise.settings" . | nindent 4 }}
