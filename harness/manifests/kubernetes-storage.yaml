# The add-on `storage` of the upstream distro: a default class whose volumes are folders on nodes. The provisioner is
# node/storage.py. The class has the name of k3s's, so that one manifest serves both.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local-path, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}
provisioner: hopcheck.local/local-path
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Delete
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: hopcheck-storage, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hopcheck-storage}
rules:
  - {apiGroups: [''], resources: [persistentvolumeclaims], verbs: [watch]}
  - {apiGroups: [''], resources: [persistentvolumes], verbs: [watch, create, delete]}
  - {apiGroups: [''], resources: [events], verbs: [create]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: hopcheck-storage}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hopcheck-storage}
subjects: [{kind: ServiceAccount, name: hopcheck-storage, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: hopcheck-storage, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: hopcheck-storage}}
  template:
    metadata: {labels: {k8s-app: hopcheck-storage}}
    spec:
      serviceAccountName: hopcheck-storage
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      # Under SELinux it must remove files that carry other pods' labels.
      securityContext: {seLinuxOptions: {type: spc_t}}
      containers:
        - name: provisioner
          image: hopcheck.local/python:1
          command: [python3, /storage.py]
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          # It is ready once the API has let it watch. It waits for that as long as it takes.
          startupProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 3600}
          volumeMounts: [{name: volumes, mountPath: /var/lib/hopcheck/volumes}]
      volumes: [{name: volumes, hostPath: {path: /var/lib/hopcheck/volumes, type: DirectoryOrCreate}}]
