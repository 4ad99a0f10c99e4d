{{- /*
Running pods keep their last good configuration, so a bad one would go unnoticed
until it killed the next pod. This hook has the new image load it first. The
chart's own values need no such check, and so no wait for a pod.
*/}}
{{- if or .Values.config .Values.policies }}
{{- $name := print (trunc 57 .Release.Name) "-check" }}
{{- $files := dict $name (dict "config.yaml" (include "preroll.config" .)) }}
{{- with .Values.policies }}
{{- $_ := set $files (print $name "-policies") . }}
{{- end }}
{{- range $configMap, $data := $files }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $configMap }}
  namespace: {{ $.Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  # Helm's default timeout. Argo CD has none, and would wait for ever on an image that cannot be pulled.
  activeDeadlineSeconds: 300
  template:
    metadata:
      # Not the replicas' labels, which the Service selects. A mesh's sidecar would keep the Job from ending.
      labels:
        app.kubernetes.io/name: preroll-check
        app.kubernetes.io/instance: {{ .Release.Name }}
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "preroll.pod" . | nindent 6 }}
      containers:
        - name: check
          {{- include "preroll.container" . | nindent 10 }}
          args:
            - serve
            - --check-config
            - --config=/etc/preroll/config/config.yaml
            {{- if .Values.policies }}
            - --policy=/etc/preroll/policies
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/preroll/config, readOnly: true}
            {{- if .Values.policies }}
            - {name: policies, mountPath: /etc/preroll/policies, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if .Values.policies }}
        - name: policies
          configMap: {name: {{ $name }}-policies}
        {{- end }}
{{- end }}
