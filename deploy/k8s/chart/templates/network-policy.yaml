{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hostwise.metadata" (list . "fetcher") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hostwise.selector" (list . "fetcher") | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - to:
        {{- range $everything := list "0.0.0.0/0" "::/0" }}
        - ipBlock:
            cidr: {{ $everything | quote }}
            except:
              {{- range $.Values.networkPolicy.privateRanges }}
              {{- if eq (contains ":" .) (contains ":" $everything) }}
              - {{ . | quote }}
              {{- end }}
              {{- end }}
        {{- end }}
    {{- $exceptions := include "hostwise.privateEgress" . | nindent 2 | print "rules:" | fromYaml }}
    {{- required (toString $exceptions.Error) $exceptions.rules | uniq | toYaml | nindent 4 }}
{{- if .Values.browserPool.enabled }}
---
{{- /* Fetchers answer every request that a page makes, so a browser needs no way out. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hostwise.metadata" (list . "browser") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hostwise.selector" (list . "browser") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "hostwise.selector" (list . "fetcher") | nindent 14 }}
      ports: [{port: 9222}]
{{- end }}
{{- end }}
