{{/* Takes an address or a range. */}}
{{- define "hostwise.ipBlock" -}}
ipBlock: {cidr: {{ print . (contains "/" . | ternary "" (contains ":" . | ternary "/128" "/32")) | quote }}}
{{- end }}

{{/* Takes a host name, and gives the pods of its namespace if it is a Service's. */}}
{{- define "hostwise.podsBehind" -}}
{{- if regexMatch "^[^.]+(\\.[^.]+)+\\.svc(\\.|$)" . -}}
{{- $namespace := regexSplit "\\.svc(\\.|$)" . 2 | first | splitList "." | last -}}
namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ $namespace | quote }}}}
{{- else if regexMatch "^[^.:]+$" . -}}
podSelector: {}
{{- end -}}
{{- end }}

{{/* Takes a URL. A name outside the cluster gets no rule, since its port may be that of any private web server. */}}
{{- define "hostwise.egressToUrl" -}}
{{- $url := urlParse (contains "://" . | ternary . (print "http://" .)) -}}
{{- $port := regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default (get (dict "http" 80 "ws" 80 "https" 443 "wss" 443) $url.scheme) | default 1080 -}}
{{- $isAddress := regexMatch "^[0-9.]+$|:" $url.hostname -}}
{{- with include ($isAddress | ternary "hostwise.ipBlock" "hostwise.podsBehind") $url.hostname -}}
- to: [{ {{- . -}} }]
  ports: [{port: {{ $port }}}]
{{- end -}}
{{- end }}

{{/* Takes one bootstrap server. Outside the cluster the other brokers' addresses are unknown, so only the port is limited. */}}
{{- define "hostwise.egressToBroker" -}}
{{- $address := trim . | splitList "://" | last -}}
{{- $port := regexFind ":[0-9]+$" $address | trimPrefix ":" | default "9092" -}}
{{- with include "hostwise.podsBehind" (trimSuffix (print ":" $port) $address) -}}
- to: [{ {{- . -}} }]
  ports: [{port: {{ $port }}}]
{{- else -}}
{{- if not (has $port (list "80" "443")) -}}
- ports: [{port: {{ $port }}}]
{{- end -}}
{{- end -}}
{{- end }}

{{/* The fetchers' exceptions to the rule against private ranges. */}}
{{- define "hostwise.privateEgress" -}}
{{- $policy := .Values.networkPolicy -}}
{{- $settings := .Values.settings -}}
- ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- if $policy.broker }}
{{ toYaml $policy.broker }}
{{- else if include "hostwise.isTrial" . }}
- to: [{podSelector: {matchLabels: {{ include "hostwise.selector" (list . "kafka") | fromYaml | toJson }}}}]
  ports: [{port: 9092}]
{{- else }}
{{- range splitList "," $settings.kafka.bootstrap_servers | compact }}
{{ include "hostwise.egressToBroker" . }}
{{- end }}
{{- end }}
{{- range $key, $url := dict "store" (dig "output" "object_store" "endpoint" "" $settings) "proxies" (dig "proxy" "url" "" $settings) }}
{{- if get $policy $key }}
{{ get $policy $key | toYaml }}
{{- else if $url }}
{{ include "hostwise.egressToUrl" $url }}
{{- end }}
{{- end }}
{{- with dig "browser" "cdp_url" "" $settings }}
{{ include "hostwise.egressToUrl" . }}
{{- end }}
{{- if .Values.browserPool.enabled }}
- to: [{podSelector: {matchLabels: {{ include "hostwise.selector" (list . "browser") | fromYaml | toJson }}}}]
  ports: [{port: 9222}]
{{- end }}
- to: [{podSelector: {matchLabels: {{ include "hostwise.selector" (list . "test") | fromYaml | toJson }}}}]
  ports: [{port: 8000}]
{{- /* The address guard still keeps crawled URLs from these addresses. */}}
{{- if eq $policy.cloudIdentity "gke" }}
- to: [{ipBlock: {cidr: 169.254.169.252/32}}]
  ports: [{port: 987}, {port: 988}]
- to: [{ipBlock: {cidr: 169.254.169.254/32}}]
  ports: [{port: 80}, {port: 8080}]
{{- else if eq $policy.cloudIdentity "eks" }}
- to: [{ipBlock: {cidr: 169.254.170.23/32}}]
  ports: [{port: 80}]
{{- end }}
{{- range dig "http" "allow_networks" list $settings }}
- to: [{ {{- include "hostwise.ipBlock" . -}} }]
{{- end }}
{{- end }}
