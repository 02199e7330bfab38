# Up to Kubernetes 1.24: every pod is restricted, but for kube-system's and the kubelets' own.
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: hopcheck-restricted}
spec:
  allowPrivilegeEscalation: false
  requiredDropCapabilities: [ALL]
  runAsUser: {rule: MustRunAsNonRoot}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: MustRunAs, ranges: [{min: 1, max: 65535}]}
  supplementalGroups: {rule: MustRunAs, ranges: [{min: 1, max: 65535}]}
  volumes: [configMap, downwardAPI, emptyDir, persistentVolumeClaim, projected, secret]
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: hopcheck-unrestricted
  annotations: {seccomp.security.alpha.kubernetes.io/allowedProfileNames: '*'}
spec:
  privileged: true
  allowedCapabilities: ['*']
  hostIPC: true
  hostNetwork: true
  hostPID: true
  hostPorts: [{min: 0, max: 65535}]
  allowedUnsafeSysctls: ['*']
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
  volumes: ['*']
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hopcheck-psp-restricted}
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [hopcheck-restricted], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hopcheck-psp-unrestricted}
rules: [{apiGroups: [policy], resources: [podsecuritypolicies], resourceNames: [hopcheck-unrestricted], verbs: [use]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hopcheck-psp-restricted}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-psp-restricted}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated'}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hopcheck-psp-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-psp-unrestricted}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:nodes'}]
---
# Not cluster-wide: the controllers that create everyone's pods have their accounts in kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hopcheck-psp-system, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-psp-unrestricted}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:serviceaccounts:kube-system'}]
