# The rights of `hopcheck watch`. Bind each role that you want with a ClusterRoleBinding.
#
# This one only reads, and cannot read Secrets or ConfigMaps.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hopcheck-watch
rules:
  - apiGroups: [""]
    resources:
      [namespaces, nodes, pods, pods/log, events, services, endpoints, serviceaccounts, persistentvolumes,
       persistentvolumeclaims, resourcequotas, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  # The rest is read by single checks, or to explain a failure.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [upgrade.cattle.io]
    resources: [plans]
    verbs: [get, list, watch]
---
# Add this one for --probes. hopcheck uses it in one new namespace, but RBAC cannot confine a role to a namespace that
# does not exist yet. So whoever has it can run pods anywhere, and can delete any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hopcheck-probes
rules:
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [apps]
    resources: [replicasets, daemonsets]
    verbs: [create, patch, delete, deletecollection]
  # The check `writes` needs this.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create, list]
  # The check `can` needs these.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list, watch]
