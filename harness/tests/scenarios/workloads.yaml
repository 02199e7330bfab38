apiVersion: v1
kind: Pod
metadata: {name: init-stuck}
spec:
  nodeName: server-1
  initContainers: [{name: init, image: 'hopcheck.local/busybox:1', envFrom: [{secretRef: {name: absent}}]}]
  containers: [{name: main, image: 'hopcheck.local/busybox:1'}]
---
apiVersion: v1
kind: Pod
metadata: {name: crasher}
spec:
  containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'echo last words; exit 1']}]
---
apiVersion: v1
kind: Pod
metadata: {name: leaker}
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: hopcheck.local/busybox:1
      command: [sh, -c, 'echo "the password is $password"']
      envFrom: [{secretRef: {name: planted}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: doomed}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'echo no such table; exit 7']}]
