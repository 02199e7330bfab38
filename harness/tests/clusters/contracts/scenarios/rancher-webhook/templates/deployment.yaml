apiVersion: apps/v1
kind: Deployment
metadata: {name: rancher-webhook}
spec:
  selector: {matchLabels: {app: rancher-webhook}}
  template:
    metadata: {labels: {app: rancher-webhook}}
    spec:
      containers: [{name: idle, image: 'hopcheck.local/busybox:1', command: [sleep, '86400']}]
