# A pod that answers with the Host header that it got, behind each type of Service and an Ingress.
apiVersion: v1
kind: Pod
metadata: {name: echo, labels: {app: echo}}
spec:
  nodeName: server-1
  containers:
    - name: main
      image: hopcheck.local/busybox:1
      command:
        - sh
        - -ec
        - |
          mkdir -p /tmp/cgi-bin
          printf '#!/bin/sh\necho\necho "asked for $HTTP_HOST"\n' >/tmp/cgi-bin/index.cgi
          printf '#!/bin/sh\nsleep 1\necho\n' >/tmp/cgi-bin/slow
          chmod +x /tmp/cgi-bin/*
          exec httpd -f -h /tmp
---
apiVersion: v1
kind: Service
metadata: {name: inside}
spec: {selector: {app: echo}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: local}
spec: {internalTrafficPolicy: Local, selector: {app: echo}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: by-node}
spec: {type: NodePort, selector: {app: echo}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, selector: {app: echo}, ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec: {rules: [{host: shop.example.test}]}
