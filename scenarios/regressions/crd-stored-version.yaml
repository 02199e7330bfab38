hopcheck: 1
name: crd-stored-version
about: >-
  A CRD remembers each version that it ever stored, so a release that drops one is refused until the status is
  cleared. Three definitions of a Route stand in for three releases of the Gateway API's GRPCRoute.
tags: [offline]
matrix:
  migrated: [false, true]

cluster: {version: 1.33.4}

steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: routes.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: Route, plural: routes}
        versions:
          - {name: v1alpha2, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object}}}
  - patch:
      kind: CustomResourceDefinition
      name: routes.example.test
      merge:
        spec:
          versions:
            - {name: v1alpha2, served: true, storage: false, schema: *schema}
            - &v1 {name: v1, served: true, storage: true, schema: *schema}
  - patch: {kind: crd, name: routes.example.test, subresource: status, merge: {status: {storedVersions: [v1]}}}
    when: {migrated: true}
  - name: upgrade-crd
    apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: routes.example.test}
      spec: {group: example.test, scope: Namespaced, names: {kind: Route, plural: routes}, versions: [*v1]}
    within: 15s

bug:
  link: https://github.com/kubernetes-sigs/gateway-api/issues/3509
  when: {migrated: false}
  at: upgrade-crd
  signature:
    - error: {regex: 'storedVersions.*v1alpha2'}
