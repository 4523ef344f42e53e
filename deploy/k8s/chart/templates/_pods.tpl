{{/* Takes (list $ VALUES), with the pod's security context in the values. No pod has access to the Kubernetes API. */}}
{{- define "hostwise.podDefaults" -}}
serviceAccountName: {{ include "hostwise.name" (first .) }}
automountServiceAccountToken: false
enableServiceLinks: false
{{- /* The pause container becomes process 1, so signals work as usual and orphans are reaped. */}}
shareProcessNamespace: true
securityContext:
  {{- toYaml (last .).podSecurityContext | nindent 2 }}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes values with the container's security context. */}}
{{- define "hostwise.containerDefaults" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml .securityContext | nindent 2 }}
{{- end }}

{{/* Takes (list $ IMAGE). What it leaves out comes from `image`, but a digest belongs to one repository and tag. */}}
{{- define "hostwise.image" -}}
{{- $root := first . -}}
{{- $own := last . | default dict -}}
{{- $usual := $root.Values.image -}}
{{- $digest := $own.digest | default (and (not (or $own.repository $own.tag)) $usual.digest) -}}
{{- $name := print ($own.repository | default $usual.repository) ":" ($own.tag | default (include "hostwise.imageTag" $root)) -}}
image: {{ list $name $digest | compact | join "@" | quote }}
imagePullPolicy: {{ $usual.pullPolicy }}
{{- end }}

{{/* The image with Playwright and Chromium, as YAML. */}}
{{- define "hostwise.browserImage" -}}
tag: {{ .Values.browserPool.imageTag | default (print (include "hostwise.imageTag" .) "-browser") | quote }}
digest: {{ .Values.browserPool.imageDigest | quote }}
{{- end }}

{{/* Takes (list ACCESS_MODE VOLUME_VALUES). */}}
{{- define "hostwise.claim" -}}
accessModes: [{{ first . }}]
{{- with (last .).storageClass }}
storageClassName: {{ . | quote }}
{{- end }}
resources:
  requests:
    storage: {{ (last .).size | quote }}
{{- end }}

{{/* Takes (list $ SERVICE), and gives its values over `common`. */}}
{{- define "hostwise.serviceValues" -}}
{{- $common := (first .).Values.common -}}
{{- $own := get (first .).Values (last .) -}}
{{- $values := mergeOverwrite (deepCopy $common) (deepCopy $own) -}}
{{- range $key, $items := $common -}}
{{- if kindIs "slice" $items -}}
{{- $_ := set $values $key (concat $items (get $own $key | default list)) -}}
{{- end -}}
{{- end -}}
{{- $drivesBrowser := and (eq (last .) "fetcher") (dig "browser" "cdp_url" "" (include "hostwise.settings" (first .) | fromYaml)) -}}
{{- if and $drivesBrowser (not (compact (values $values.image))) -}}
{{- $_ := set $values "image" (include "hostwise.browserImage" (first .) | fromYaml) -}}
{{- end -}}
{{ toYaml $values }}
{{- end }}

{{/* Takes (list $ SERVICE). */}}
{{- define "hostwise.servicePod" -}}
{{- $ := first . -}}
{{- $service := last . -}}
{{- $name := include "hostwise.name" $ -}}
{{- $values := include "hostwise.serviceValues" . | fromYaml -}}
{{- $settings := include "hostwise.settings" $ | fromYaml -}}
{{- $usesOutput := has $service (list "control" "fetcher" "parser" "archiver") -}}
{{- $mountsOutput := and $usesOutput (include "hostwise.hasOutputVolume" $) -}}

{{- $labels := merge (include "hostwise.selector" . | fromYaml) (dict "hostwise/role" "service") $values.podLabels -}}
{{- $affinity := $values.affinity -}}
{{- if and $mountsOutput (include "hostwise.isTrial" $) -}}
{{- /* A ReadWriteOnce volume can be shared only on one node. */ -}}
{{- $_ := set $labels "hostwise/output" $name -}}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (pick $labels "hostwise/output")) -}}
{{- $affinity = merge $affinity (dict "podAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $term))) -}}
{{- end -}}

metadata:
  labels:
    {{- toYaml $labels | nindent 4 }}
  annotations:
    checksum/settings: {{ include "hostwise.settings" $ | sha256sum | quote }}
    {{- /* The convention of a plain Prometheus. With a ServiceMonitor as well, a pod would be scraped twice. */}}
    {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" (int $settings.metrics.port | toString) }}
    {{- with merge (deepCopy $values.podAnnotations) ($.Values.serviceMonitor.enabled | ternary dict $scrape) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- include "hostwise.podDefaults" (list $ $values) | nindent 2 }}
  {{- range $key, $value := set (pick $values "terminationGracePeriodSeconds" "priorityClassName" "nodeSelector" "tolerations" "topologySpreadConstraints") "affinity" $affinity }}
  {{- if $value }}
  {{- dict $key $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- $shared := dict "root" $ "values" $values "settings" $settings }}
  {{- /* Not a hook: this also works with kubectl, and with a broker that the same install starts. */}}
  initContainers:
    - name: topics
      args: [topics, create, --config, /etc/hostwise/settings.yaml, --set, kafka.connect_timeout=120]
      {{- include "hostwise.serviceContainer" $shared | nindent 6 }}
  containers:
    - name: {{ $service }}
      args: [run, {{ $service }}, --config, /etc/hostwise/settings.yaml]
      {{- include "hostwise.serviceContainer" (merge (dict "service" $service "usesOutput" $usesOutput "mountsOutput" $mountsOutput) $shared) | nindent 6 }}
      ports:
        - {name: metrics, containerPort: {{ int $settings.metrics.port }}}
        {{- if eq $service "control" }}
        - {name: api, containerPort: {{ int $settings.api.port }}}
        {{- end }}
      {{- /* Patient, since an upgrade starts every pod at once, and a restart on a busy node only adds to its load. */}}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
  volumes:
    - name: settings
      configMap:
        name: {{ $name }}-settings
    - name: tmp
      emptyDir: {}
    {{- if not $values.volume }}
    - name: state
      emptyDir: {}
    {{- end }}
    {{- if $mountsOutput }}
    - name: output
      persistentVolumeClaim:
        claimName: {{ $.Values.output.existingClaim | default (print $name "-output") | quote }}
    {{- end }}
    {{- with and (eq $service "archiver") $.Values.credentials.indexAuthority }}
    - name: index-authority
      secret:
        secretName: {{ . | quote }}
        items: [{key: ca.crt, path: ca.crt}]
    {{- end }}
    {{- with $values.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* What a service's container shares with the one that creates topics, which has no `service`. */}}
{{- define "hostwise.serviceContainer" -}}
{{- $service := .service | default "" -}}
{{- $credentials := .root.Values.credentials -}}
{{- $secret := include "hostwise.secretName" .root -}}
command: [hostwise]
{{ include "hostwise.image" (list .root .values.image) }}
{{ include "hostwise.containerDefaults" .values }}
resources:
  {{- toYaml .values.resources | nindent 2 }}
{{- with compact (list $credentials.kafka (and .usesOutput $credentials.store) (and (eq $service "fetcher") $credentials.fetcher) (and (eq $service "archiver") $credentials.index) (and (eq $service "control") $credentials.control)) }}
envFrom:
  {{- range uniq . }}
  - secretRef: {name: {{ . | quote }}}
  {{- end }}
{{- end }}
env:
  - {name: HOME, value: /tmp}
  {{- if eq $service "control" }}
  - {name: HOSTWISE_API__URL, value: "http://127.0.0.1:{{ int .settings.api.port }}"}
  - name: HOSTWISE_API__TOKEN
    valueFrom:
      secretKeyRef: {name: {{ $secret | quote }}, key: api-token}
  {{- end }}
  {{- if has $service (list "control" "fetcher") }}
  - name: HOSTWISE_SECRETS__KEY
    valueFrom:
      secretKeyRef: {name: {{ $secret | quote }}, key: secrets-key}
  {{- end }}
  {{- if and (eq $service "archiver") $credentials.indexAuthority }}
  - {name: HOSTWISE_INDEX__CA_FILE, value: /etc/index-authority/ca.crt}
  {{- end }}
  {{- with .values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
volumeMounts:
  - {name: settings, mountPath: /etc/hostwise, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  - {name: state, mountPath: {{ .settings.state.path | quote }}}
  {{- if .mountsOutput }}
  - {name: output, mountPath: {{ .settings.output.path | quote }}}
  {{- end }}
  {{- if and (eq $service "archiver") $credentials.indexAuthority }}
  - {name: index-authority, mountPath: /etc/index-authority, readOnly: true}
  {{- end }}
  {{- with .values.volumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
