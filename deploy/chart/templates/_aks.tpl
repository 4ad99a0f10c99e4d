{{/*
The expressions that exempt the namespaces which AKS manages, as a JSON list.

The selector is one field to server-side apply. Where AKS has edited it already,
an upgrade conflicts unless it applies the same value, so those edits are kept.
*/}}
{{- define "preroll.aksExemptions" -}}
{{- $managedBy := "kubernetes.azure.com/managedby" }}
{{- $found := list }}
{{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" .Release.Name).webhooks }}
{{- if eq .name "validate.preroll.dev" }}
{{- range dig "namespaceSelector" "matchExpressions" list . }}
{{- if has .key (list $managedBy "control-plane") }}
{{- $found = append $found . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $found | default (list (dict "key" $managedBy "operator" "NotIn" "values" (list "aks"))) | toJson }}
{{- end }}
