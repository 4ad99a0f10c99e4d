{{- define "preroll.controllerAccounts" -}}
{{ concat .Values.webhook.controllerAccounts (.Values.config.controllerAccounts | default list) | uniq | toJson }}
{{- end }}

{{/* The configuration file. values.schema.json has checked its shape. */}}
{{- define "preroll.config" -}}
{{- $config := merge (dict "apiVersion" "preroll.dev/v1" "kind" "Config") (deepCopy .Values.config) (dict "mode" .Values.mode) }}
{{- $_ := set $config "controllerAccounts" (include "preroll.controllerAccounts" . | fromJsonArray) }}
{{- $builtIn := .Files.Get "rules.yaml" | fromYamlArray }}
{{- range $id, $_ := $config.rules }}
{{- if not (or (contains "/" $id) (has $id $builtIn)) }}
{{- fail (printf "config.rules: %q is no rule whose severity can be set; `preroll rules` lists the rules" $id) }}
{{- end }}
{{- end }}
{{- toYaml $config }}
{{- end }}
