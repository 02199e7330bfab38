apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: operator}
rules:
  - {apiGroups: [''], resources: [configmaps], verbs: [get, patch]}
  {{- if .Values.granted }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator}]
---
apiVersion: {{ if eq .Values.lock "lease" }}coordination.k8s.io/v1{{ else }}v1{{ end }}
kind: {{ if eq .Values.lock "lease" }}Lease{{ else }}ConfigMap{{ end }}
metadata: {name: operator-lock}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 1
      # kubectl and its loader are the node's.
      volumes:
        - {name: kubectl, hostPath: {path: /usr/local/bin/kubectl}}
        - {name: loader, hostPath: {path: /lib64/ld-linux-x86-64.so.2}}
      containers:
        - name: operator
          image: hopcheck.local/busybox:1
          volumeMounts:
            - {name: kubectl, mountPath: /opt/kubectl, readOnly: true}
            - {name: loader, mountPath: /lib64/ld-linux-x86-64.so.2, readOnly: true}
          command:
            - sh
            - -c
            - |
              until /opt/kubectl annotate --overwrite {{ .Values.lock }} operator-lock holder=$HOSTNAME; do sleep 2; done
              until /opt/kubectl patch configmap work -p '{"data":{"revision":"{{ .Release.Revision }}"}}'; do sleep 2; done
              exec sleep 86400
