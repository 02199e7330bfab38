# The old chart makes this by a hook, so it is no part of the release.
apiVersion: v1
kind: ConfigMap
metadata:
  name: collector
  {{- if .Values.old }}
  annotations: {helm.sh/hook: post-install}
  {{- end }}
data: {revision: "{{ .Release.Revision }}"}
