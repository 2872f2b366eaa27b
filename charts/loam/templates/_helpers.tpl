{{- define "loam.selector" -}}
app.kubernetes.io/name: loam
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "loam.labels" -}}
{{ include "loam.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
