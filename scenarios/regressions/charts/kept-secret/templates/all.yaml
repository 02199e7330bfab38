{{- $fresh := dict "cliSecret" (randAlphaNum 16 | b64enc) }}
{{- if .Values.ui }}{{ $_ := set $fresh "uiSecret" (randAlphaNum 16 | b64enc) }}{{ end }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace "login").data | default $fresh }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {{ if .Values.merged }}{{ merge $kept $fresh | toJson }}{{ else }}{{ toJson $kept }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ui}
spec:
  selector: {matchLabels: {app: ui}}
  template:
    metadata: {labels: {app: ui}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: ui
          image: hopcheck.local/busybox:1
          command: [sleep, '86400']
          {{- if .Values.ui }}
          env: [{name: CLIENT, valueFrom: {secretKeyRef: {name: login, key: uiSecret}}}]
          {{- end }}
