{{/* Short enough for the longest suffix and a StatefulSet's revision hash to fit in a label. */}}
{{- define "hostwise.name" -}}
{{- $name := contains "hostwise" .Release.Name | ternary .Release.Name (print .Release.Name "-hostwise") -}}
{{- if or (gt (len $name) 42) (not (regexMatch "^[a-z][a-z0-9-]*$" $name)) -}}
hostwise-{{ sha256sum .Release.Name | trunc 10 }}
{{- else -}}
{{ $name }}
{{- end -}}
{{- end }}

{{/* Takes (list $ COMPONENT). Without a component it selects the whole release. */}}
{{- define "hostwise.selector" -}}
app.kubernetes.io/name: hostwise
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- range rest . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{/* Takes (list $ SUFFIX). It ends inside `labels`, so more can follow. */}}
{{- define "hostwise.metadata" -}}
{{- $root := first . -}}
name: {{ prepend (rest .) (include "hostwise.name" $root) | join "-" }}
labels:
  {{- include "hostwise.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "hostwise.secretName" -}}
{{ .Values.credentials.existingSecret | default (include "hostwise.name" .) }}
{{- end }}

{{- define "hostwise.imageTag" -}}
{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
