{{- if .Values.strict }}{{ required "give a licence" .Values.licence }}{{ end }}
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
{{- if .Values.large }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: large}
# {{ randAlphaNum 1200000 }}
{{- end }}
