{{- /* Absent after an upgrade with --reuse-values from a chart that had no such values. */}}
{{- $values := .Values.networkPolicy | default dict }}
{{- if dig "enabled" true $values }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "preroll.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "preroll.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{protocol: TCP, port: {{ include "preroll.webhookPort" . }}}]
      {{- with $values.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{protocol: TCP, port: 8080}]
      {{- with $values.apiFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- range $values.extraIngress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
