apiVersion: v1
kind: Namespace
metadata: {name: watchers}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader, namespace: watchers}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: prober, namespace: watchers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-watch}
subjects:
  - {kind: ServiceAccount, name: reader, namespace: watchers}
  - {kind: ServiceAccount, name: prober, namespace: watchers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: probes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-probes}
subjects:
  - {kind: ServiceAccount, name: prober, namespace: watchers}
