# What cert-manager and a real Rancher would bring. Fleet's charts are the real ones, and the webhook's is not.
- apply:
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: issuers.cert-manager.io}
      spec:
        group: cert-manager.io
        scope: Namespaced
        names: {kind: Issuer, plural: issuers}
        versions:
          - &version
            name: v1
            served: true
            storage: true
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: settings.management.cattle.io}
      spec:
        group: management.cattle.io
        scope: Cluster
        names: {kind: Setting, plural: settings}
        versions: [{<<: *version, name: v3}]
    - {apiVersion: v1, kind: Namespace, metadata: {name: fleet-local}}
- helm: {release: fleet-crd, namespace: cattle-fleet-system, chart: $(vars.fleet)/fleet-crd-103.1.2+up0.9.2.tgz}
- helm: {release: fleet, namespace: cattle-fleet-system, chart: $(vars.fleet)/fleet-103.1.2+up0.9.2.tgz}
- helm: {release: rancher-webhook, namespace: cattle-system, chart: rancher-webhook}
- apply: {apiVersion: fleet.cattle.io/v1alpha1, kind: Bundle, metadata: {name: fleet-agent-local, namespace: fleet-local}}
- exec: >-
    kubectl patch bundle fleet-agent-local --namespace fleet-local --subresource status --type merge
    --patch '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'
