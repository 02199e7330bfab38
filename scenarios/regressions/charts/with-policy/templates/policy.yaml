apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: app}
spec:
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
