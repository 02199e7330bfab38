# Stands in for an upgrade Job. It has the capability to mount, so only SELinux can refuse.
apiVersion: batch/v1
kind: Job
metadata: {name: apply-plan}
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: prepare
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'until mount -t tmpfs tmpfs /tmp; do sleep 3; done']
          securityContext: {capabilities: {add: [SYS_ADMIN]}}
      containers:
        - {name: upgrade, image: 'hopcheck.local/busybox:1', command: ['true']}
