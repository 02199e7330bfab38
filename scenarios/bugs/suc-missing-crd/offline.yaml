hopcheck: 1
name: suc-missing-crd-offline
about: >-
  A controller's release leaves its CRD to a second file, and lists its Role before its Namespace, so
  that one `apply` loses the Role. A pod that runs kubectl stands in for system-upgrade-controller,
  small manifests for its release, and upstream Kubernetes for k3s.
tags: [offline]
matrix:
  case:
    - {id: as-released, first: roles, second: namespace}
    - {id: with-crd, first: roles, second: namespace}
    - {id: fixed, first: namespace, second: roles}

cluster: {version: 1.33.4}

steps:
  - apply: [manifests/$(matrix.case.first).yaml, manifests/$(matrix.case.second).yaml, manifests/controller.yaml]
    may-fail: namespaces "upgrades" not found
  - apply: manifests/crd.yaml
    when: {case: [with-crd, fixed]}
  - expect:
      - object: {kind: crd, name: plans.example.test, condition: Established}
    when: {case: [with-crd, fixed]}
  - name: create-plan
    apply: {apiVersion: example.test/v1, kind: Plan, metadata: {name: servers, namespace: upgrades}}
  - name: controller-works
    expect:
      - pods: {namespace: upgrades, selector: 'app=controller', state: ready}
    within: 20s

bug:
  - link: https://github.com/rancher/system-upgrade-controller/issues/298
    when: {case: as-released}
    at: create-plan
    signature:
      - error: no matches for kind "Plan"
  - link: https://github.com/rancher/system-upgrade-controller/issues/298
    when: {case: with-crd}
    at: controller-works
    signature:
      - logs: {namespace: upgrades, selector: 'app=controller', message: secrets is forbidden}
      - can: {service-account: upgrades/controller, verb: list, resource: secrets, allowed: false}
