# Sets no user, and its image runs as root.
apiVersion: batch/v1
kind: Job
metadata:
  name: cleanup
  annotations: {helm.sh/hook: 'post-install,post-upgrade', helm.sh/hook-delete-policy: hook-succeeded}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: cleanup, image: 'hopcheck.local/busybox:1', command: [echo, cleaned up]}
