apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {greeting: "{{ .Values.greeting }}"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: post-upgrade}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'echo "the table <b>is</b> locked"; exit {{ .Values.hookExitCode | default 0 }}']
