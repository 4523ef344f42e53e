{{/* Like the other questions here, it gives "true" or nothing. */}}
{{- define "hostwise.isTrial" -}}
{{ if not .Values.settings.kafka.bootstrap_servers }}true{{ end }}
{{- end }}

{{- define "hostwise.hasOutputVolume" -}}
{{ if not (dig "output" "path" "" .Values.settings | contains "://") }}true{{ end }}
{{- end }}

{{/* The user's settings over those that the chart supplies. */}}
{{- define "hostwise.settings" -}}
{{- $name := include "hostwise.name" . -}}
{{- $supplied := dict
  "api" (dict "port" 8080)
  "metrics" (dict "port" 9464)
  "state" (dict "path" "/state")
  "output" (dict "path" "/output") -}}
{{- if include "hostwise.isTrial" . -}}
{{- $_ := set $supplied "kafka" (dict "bootstrap_servers" (print $name "-kafka:9092")) -}}
{{- end -}}
{{- if .Values.browserPool.enabled -}}
{{- $_ := set $supplied "browser" (dict "cdp_url" (print "ws://" $name "-browser:9222") "count" 2) -}}
{{- end -}}
{{- $settings := deepCopy .Values.settings -}}
{{- range $section, $values := $supplied -}}
{{- $_ := set $settings $section (merge (get $settings $section | default dict) $values) -}}
{{- end -}}
{{- /* The site that `helm test` serves. */ -}}
{{- $http := get $settings "http" | default dict -}}
{{- $hosts := $http.allow_hosts | default list -}}
{{- $hosts = kindIs "string" $hosts | ternary (list $hosts) $hosts -}}
{{- $_ := set $settings "http" (set $http "allow_hosts" (append $hosts (print $name "-test"))) -}}
{{ toYaml $settings }}
{{- end }}

{{- define "hostwise.refuseSecretSettings" -}}
{{- $settings := .Values.settings -}}
{{- range $key, $found := dict
  "api.token" (list (dig "api" "token" "" $settings) "existingSecret")
  "api.tokens" (list (dig "api" "tokens" "" $settings) "control")
  "secrets.key" (list (dig "secrets" "key" "" $settings) "existingSecret")
  "kafka.sasl_password" (list (dig "kafka" "sasl_password" "" $settings) "kafka")
  "output.object_store.secret_access_key" (list (dig "output" "object_store" "secret_access_key" "" $settings) "store")
  "index.password" (list (dig "index" "password" "" $settings) "index")
  "index.api_key" (list (dig "index" "api_key" "" $settings) "index")
  "index.url" (list (dig "index" "url" "" $settings | toString | contains "@") "index")
  "http.basic_auth" (list (dig "http" "basic_auth" "" $settings) "fetcher")
  "proxy.url" (list (dig "proxy" "url" "" $settings | toString | contains "@") "fetcher") -}}
{{- if first $found -}}
{{- fail (printf "settings.%s would be readable in a ConfigMap. Put it in a Secret, and name that in credentials.%s." $key (last $found)) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* A schema cannot compare two values. */}}
{{- define "hostwise.refuseSharedPort" -}}
{{- $settings := include "hostwise.settings" . | fromYaml -}}
{{- if eq (int $settings.api.port) (int $settings.metrics.port) -}}
{{- fail "settings.api.port and settings.metrics.port must differ." -}}
{{- end -}}
{{- end }}
