apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec: {hard: {limits.cpu: '2', limits.memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: login}
spec:
  selector: {matchLabels: {app: login}}
  template:
    metadata: {labels: {app: login}}
    spec:
      terminationGracePeriodSeconds: 1
      {{- if .Values.init }}
      initContainers:
        - name: copy
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'true']
          {{- if .Values.limited }}
          resources: {limits: {cpu: 200m, memory: 64Mi}}
          {{- end }}
      {{- end }}
      containers:
        - name: login
          image: hopcheck.local/busybox:1
          command: [sleep, '86400']
          resources: {limits: {cpu: 200m, memory: 64Mi}}
