apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: controller, namespace: upgrades}
rules: [{apiGroups: [''], resources: [secrets], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: controller, namespace: upgrades}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: controller}
subjects: [{kind: ServiceAccount, name: controller, namespace: upgrades}]
