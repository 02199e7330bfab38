apiVersion: v1
kind: Namespace
metadata: {name: fleet-local}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rancher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: cattle-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "fleet-{{ .Release.Revision }}"}
data:
  Chart.yaml: "{apiVersion: v2, name: fleet, version: {{ .Chart.Version }}}"
  objects.yaml: {{ .Files.Get "fleet/objects.yaml" | quote }}
  operation.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {generateName: helm-operation-}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      containers:
        - name: helm
          image: hopcheck.local/busybox:1
          command:
            - sh
            - -c
            - |
              mkdir -p /tmp/fleet/templates && cp /files/Chart.yaml /tmp/fleet && cp /files/objects.yaml /tmp/fleet/templates
              set -- upgrade --install=true --create-namespace=true --namespace=cattle-fleet-system \
                --set=hookExitCode={{ .Values.fleetHookExitCode | default 0 }} --wait=true fleet /tmp/fleet
              echo helm "$@" && exec /tools/helm "$@"
          volumeMounts: [{name: files, mountPath: /files}, {name: helm, mountPath: /tools/helm}]
        - {name: proxy, image: 'hopcheck.local/busybox:1', command: [sleep, '600']}
      volumes:
        - {name: files, configMap: {name: "fleet-{{ .Release.Revision }}"}}
        - {name: helm, hostPath: {path: /usr/local/bin/helm, type: File}}
---
# Starts a helm-operation pod, and another each time that one fails.
apiVersion: apps/v1
kind: Deployment
metadata: {name: rancher}
spec:
  selector: {matchLabels: {app: rancher}}
  template:
    metadata: {labels: {app: rancher}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: rancher
          image: hopcheck.local/busybox:1
          command:
            - sh
            - -c
            - |
              code='{.status.containerStatuses[?(@.name=="helm")].state.terminated.exitCode}'
              until [ "$ended" = 0 ]; do
                pod=$(/tools/kubectl create --filename /files/operation.yaml --output name) || exit
                /tools/kubectl wait "$pod" --for "jsonpath=$code" --timeout 10m
                ended=$(/tools/kubectl get "$pod" --output "jsonpath=$code")
              done
              sleep 86400
          volumeMounts:
            - {name: files, mountPath: /files}
            - {name: kubectl, mountPath: /tools/kubectl}
            - {name: lib, mountPath: /lib}
            - {name: lib64, mountPath: /lib64}
      volumes:
        - {name: files, configMap: {name: "fleet-{{ .Release.Revision }}"}}
        # The node's kubectl, and the loader that it needs.
        - {name: kubectl, hostPath: {path: /usr/local/bin/kubectl, type: File}}
        - {name: lib, hostPath: {path: /usr/lib}}
        - {name: lib64, hostPath: {path: /usr/lib64, type: DirectoryOrCreate}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rancher-webhook}
spec:
  selector: {matchLabels: {app: rancher-webhook}}
  template:
    metadata: {labels: {app: rancher-webhook}}
    spec:
      containers: [{name: idle, image: 'hopcheck.local/busybox:1', command: [sleep, '86400']}]
