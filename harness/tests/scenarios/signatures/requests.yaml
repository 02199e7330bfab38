hopcheck: 1
name: signatures-of-requests
about: >-
  Requests that Helm or the API refuses, each for one reason. Every step with a name fails, and its cause must be the
  signature of that name.
cluster: {version: 1.33.4, args: {etcd: --max-request-bytes=1400000}}
vars:
  settings: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  widget: {apiVersion: example.test/v1, kind: Widget, metadata: {name: first}}

steps:
  - helm: {release: app, chart: ./chart, values: {objects: [$(vars.settings)]}}
  - {name: helm-not-owner, helm: {release: other, chart: ./chart, values: {objects: [$(vars.settings)]}}, <<: &fails {fails: {regex: .}}}
  - {name: helm-values-refused, helm: {release: app, chart: ./chart, values: {replicas: two}}, <<: *fails}
  - {name: helm-template-fails, helm: {release: app, chart: ./chart, values: {strict: true}}, <<: *fails}
  - {name: helm-release-too-large, helm: {release: app, chart: ./chart, values: {large: true}}, <<: *fails}
  - {name: chart-kube-version, helm: {release: future, chart: ./future}, <<: *fails}
  - helm: {release: app, chart: ./chart, values: {objects: []}}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: reader}
      spec: {containers: [{name: main, image: 'hopcheck.local/busybox:1', envFrom: [configMapRef: {name: settings}]}]}
  - expect: {pods: {name: reader, waiting: CreateContainerConfigError}}
  - {name: helm-deleted, expect: {pods: {name: reader, state: ready}}, within: 0s, <<: *fails}
  - name: balancer-without-address
    helm:
      release: edge
      chart: ./chart
      values: {objects: [{apiVersion: v1, kind: Service, metadata: {name: edge}, spec: {type: LoadBalancer, ports: [port: 80]}}]}
    within: 5s
    <<: *fails
  - helm: {release: stuck, chart: ./chart, values: {objects: [{apiVersion: v1, kind: Service, metadata: {name: stuck}, spec: {type: LoadBalancer, ports: [port: 80]}}]}}
    faults: [{once: {release: {name: stuck, state: pending-install}}, interrupt: kill}]
  - {name: helm-operation-pending, helm: {release: stuck, chart: ./chart}, <<: *fails}
  - helm: {release: app, uninstall: true, args: [--keep-history]}
  - {name: helm-never-deployed, exec: helm upgrade app /var/lib/hopcheck/charts/$(ls /var/lib/hopcheck/charts | head -1)/chart, <<: *fails}

  - name: api-removed
    apply: {apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}
    <<: *fails
  - {name: crd-missing, apply: $(vars.widget), <<: *fails}
  - apply: &definition
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.example.test}
      spec: &spec
        group: example.test
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - &first {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
          - {<<: *first, name: v2, storage: false}
  - expect: {object: {kind: crd, name: widgets.example.test, condition: Established}}
  - helm: {release: widgets, chart: ./chart, values: {objects: [$(vars.widget)]}}
  - {name: crd-stored-version, apply: {<<: *definition, spec: {<<: *spec, versions: [{<<: *first, name: v2}]}}, <<: *fails}
  - name: etcd-request-too-large
    exec: >-
      (printf '{"apiVersion": "example.test/v1", "kind": "Widget", "metadata": {"name": "large"}, "a": "';
      head -c 1500000 /dev/zero | tr '\0' a; echo '"}') | kubectl create -f -
    <<: *fails
  - patch:
      kind: crd
      name: widgets.example.test
      merge:
        spec:
          conversion:
            strategy: Webhook
            webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: converter}}}
  - exec: {run: kubectl get widgets.v2.example.test, exit: 1, retry: true}
  - {name: conversion-fails, exec: kubectl get widgets.v2.example.test, <<: *fails}
  - patch: {kind: crd, name: widgets.example.test, merge: {spec: {conversion: {strategy: None, webhook: null}}}}
  - delete: {kind: crd, name: widgets.example.test}
  - {name: helm-stored-api-removed, helm: {release: widgets, chart: ./chart, values: {objects: []}}, <<: *fails}

  - {name: field-immutable, patch: {kind: Deployment, namespace: kube-system, name: coredns, json: [{op: add, path: /spec/selector/matchLabels/a, value: b}, {op: add, path: /spec/template/metadata/labels/a, value: b}]}, <<: *fails}
  - {name: object-invalid, apply: {apiVersion: v1, kind: Service, metadata: {name: portless}, spec: {type: NodePort}}, <<: *fails}
  - {name: service-account-forbidden, exec: 'kubectl get pods --as system:serviceaccount:default:default', <<: *fails}
  - {name: node-forbidden, exec: 'kubectl get nodes --as system:node:server-1 --as-group system:nodes', <<: *fails}
  - {name: not-allowed, expect: {can: {service-account: default/default, verb: list, resource: pods}}, within: 0s, <<: *fails}
  - {name: user-forbidden, exec: kubectl get pods --as ada, <<: *fails}
  - {name: certificate-name, exec: kubectl get pods --tls-server-name api.example.test, <<: *fails}
  - name: certificate-not-trusted
    exec: kubectl get pods --certificate-authority "$(find /etc/kubernetes -name front-proxy-ca.crt)"
    <<: *fails
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: going}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: holder, namespace: going, finalizers: [example.test/never]}}
  - delete: {kind: Namespace, name: going, wait: false}
  - {name: namespace-terminating, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: going}}, <<: *fails}
  - apply:
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {name: no-quotas}
        spec:
          matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]}
          validations: [expression: 'false']
      - apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {name: no-quotas}
        spec: {policyName: no-quotas, validationActions: [Deny]}
  - webhook: {name: guard, resources: limitranges, behaviour: deny}
  - {name: webhook-denies, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: []}}, <<: *fails}
  - webhook: {name: guard, resources: limitranges, behaviour: expired}
  - {name: certificate-expired, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: []}}, <<: *fails}
  - {name: policy-denies, apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}}, <<: *fails}
