# Stands in for Canal: an init container that moves a file into a folder of the host.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: canal}
spec:
  selector: {matchLabels: {app: canal}}
  template:
    metadata: {labels: {app: canal, edition: first}}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: install-cni
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'hostname >/calico.conf.tmp && mv /calico.conf.tmp /host/net.d/10-canal.conflist']
          volumeMounts: [{name: net, mountPath: /host/net.d}]
      containers:
        - {name: node, image: 'hopcheck.local/busybox:1', command: [sleep, '86400']}
      volumes: [{name: net, hostPath: {path: /srv/net.d}}]
