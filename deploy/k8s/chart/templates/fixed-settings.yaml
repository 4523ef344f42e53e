{{- /* What the topics and the state volumes were made with. Failing here stops an upgrade before it changes anything. */}}
{{- $name := print (include "hostwise.name" .) "-fixed" }}
{{- $wanted := dict
  "kafka.bootstrap_servers" (empty (include "hostwise.isTrial" .) | ternary "your own Kafka" "the trial broker")
  "kafka.topic_prefix" .Values.settings.kafka.topic_prefix
  "kafka.partitions" (int .Values.settings.kafka.partitions | toString)
  "politeness.queue_mode" .Values.settings.politeness.queue_mode }}
{{- range $key, $was := (lookup "v1" "ConfigMap" .Release.Namespace $name).data }}
{{- if ne $was (get $wanted $key) }}
{{- fail (printf "settings.%s cannot change from %s to %s, because the topics and state volumes depend on it. Install a new release with another topic prefix. If this release has never run, delete the ConfigMap %s and try again." $key $was (get $wanted $key) $name) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "hostwise.metadata" (list . "fixed") | nindent 2 }}
immutable: true
data:
  {{- toYaml $wanted | nindent 2 }}
