apiVersion: v1
kind: ConfigMap
metadata: {name: sleepers}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: sleepers}
spec:
  selector: {matchLabels: {app: sleeper}}
  template:
    metadata: {labels: {app: sleeper}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]
