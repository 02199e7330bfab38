# Like the real controller, it starts no work until it has listed its namespace's Secrets.
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: upgrades}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: upgrades}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers:
        - name: controller
          image: hopcheck.local/busybox:1
          command: [sh, -c, 'until /kubectl get secrets; do sleep 2; done; touch /tmp/working; sleep 86400']
          readinessProbe: {exec: {command: [test, -e, /tmp/working]}, periodSeconds: 1}
          volumeMounts:
            - {name: kubectl, mountPath: /kubectl}
            - {name: lib, mountPath: /lib}
            - {name: lib64, mountPath: /lib64}
      # The node's kubectl, and the loader that it needs.
      volumes:
        - {name: kubectl, hostPath: {path: /usr/local/bin/kubectl, type: File}}
        - {name: lib, hostPath: {path: /usr/lib}}
        - {name: lib64, hostPath: {path: /usr/lib64, type: DirectoryOrCreate}}
