apiVersion: v1
kind: Service
metadata: {name: web-by-node}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080, protocol: TCP}]
---
# Each pod tells a client its address, and keeps looking up the API's Service by its short name.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: everywhere}
spec:
  selector: {matchLabels: {app: everywhere}}
  template:
    metadata: {labels: {app: everywhere}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: hopcheck.local/busybox:1
          command:
            - sh
            - -c
            - |
              mkdir -p /tmp/cgi-bin
              printf '#!/bin/sh\necho\necho "$REMOTE_ADDR"\n' >/tmp/cgi-bin/client
              chmod +x /tmp/cgi-bin/client
              httpd -p 8080 -h /tmp
              while sleep 5; do nslookup -type=a kubernetes; done
