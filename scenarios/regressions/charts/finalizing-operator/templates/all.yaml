apiVersion: v1
kind: ServiceAccount
metadata: {name: keeper}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: keeper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: ServiceAccount, name: keeper}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: keeper}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: keeper}}
  template:
    metadata: {labels: {app: keeper}}
    spec:
      serviceAccountName: keeper
      terminationGracePeriodSeconds: 1
      # kubectl and its loader are the node's.
      volumes:
        - {name: kubectl, hostPath: {path: /usr/local/bin/kubectl}}
        - {name: loader, hostPath: {path: /lib64/ld-linux-x86-64.so.2}}
      containers:
        - name: keeper
          image: hopcheck.local/busybox:1
          volumeMounts:
            - {name: kubectl, mountPath: /opt/kubectl, readOnly: true}
            - {name: loader, mountPath: /lib64/ld-linux-x86-64.so.2, readOnly: true}
          command:
            - sh
            - -c
            - |
              while sleep 2; do
                /opt/kubectl get pods -l app=web -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.deletionTimestamp}{"\n"}{end}' |
                while read -r pod deleted; do
                  if [ -z "$deleted" ]; then
                    {{ .Values.adds }} && /opt/kubectl patch pod $pod --type=merge -p '{"metadata":{"finalizers":["example.test/images"]}}'
                  else
                    {{ .Values.removes }} && /opt/kubectl patch pod $pod --type=merge -p '{"metadata":{"finalizers":null}}'
                  fi
                done
              done
