apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "preroll.metadata" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "preroll.config" . | nindent 4 }}
{{- range $name, $_ := .Values.policies }}
{{- if not (regexMatch `^[^.].*\.(yaml|yml|json)$` $name) }}
{{- fail (printf "policies: preroll would not read a file named %q; end its name in .yaml, and do not start it with a dot" $name) }}
{{- end }}
{{- end }}
{{- with .Values.policies }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-policies
  namespace: {{ $.Release.Namespace }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
---
# preroll keeps its sources' accepted content here, so that it outlives the pods.
# Its Secrets are made empty by the chart, so that it needs no right to create any.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-sources
  namespace: {{ .Release.Namespace }}
{{- if not .Values.tls.secretName }}
---
# preroll keeps its certificate here.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-tls
  namespace: {{ .Release.Namespace }}
{{- end }}
