apiVersion: v1
kind: Service
metadata: {name: metrics}
spec:
  selector: { {{- .Values.selects }}: metrics}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {instance: main}}
  template:
    metadata:
      labels: {instance: main, {{ .Values.label }}: metrics}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: metrics
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'hostname >/tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
