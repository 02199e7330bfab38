apiVersion: apps/v1
kind: Deployment
metadata: {name: fleet-controller}
spec:
  selector: {matchLabels: {app: fleet-controller}}
  template:
    metadata: {labels: {app: fleet-controller}}
    spec:
      containers: [{name: idle, image: 'hopcheck.local/busybox:1', command: [sleep, '86400']}]
---
apiVersion: fleet.cattle.io/v1alpha1
kind: Bundle
metadata: {name: fleet-agent-local, namespace: fleet-local}
status: {conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cleanup, annotations: {helm.sh/hook: post-upgrade}}
spec:
  restartPolicy: Never
  containers: [{name: cleanup, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'exit {{ .Values.hookExitCode }}']}]
