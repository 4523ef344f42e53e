{{- if and (include "hostwise.hasOutputVolume" .) (not .Values.output.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "hostwise.metadata" (list . "output") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  {{- $mode := empty (include "hostwise.isTrial" .) | ternary "ReadWriteMany" "ReadWriteOnce" }}
  {{- include "hostwise.claim" (list $mode .Values.output) | nindent 2 }}
{{- end }}
