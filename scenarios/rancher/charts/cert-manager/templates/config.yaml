apiVersion: v1
kind: ConfigMap
metadata: {name: cert-manager}
data: {installCRDs: "{{ .Values.installCRDs }}"}
