hopcheck: 1
name: drain-blocked-by-budget
about: >-
  A budget that needs a workload's only replica refuses every eviction, so a drain never ends and its node stays
  cordoned. hopcheck's own drain stands in for system-upgrade-controller's.
tags: [offline]
matrix:
  replicas: [1, 2]

cluster: {version: 1.32.3, agents: 1}

steps:
  - apply:
      - ../fixtures/web.yaml
      - apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: web}
        spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
  - patch: {kind: Deployment, name: web, merge: {spec: {replicas: $(matrix.replicas)}}}
  - expect:
      - pods: {selector: 'app=web', count: $(matrix.replicas), state: ready}
  - name: hop
    upgrade: {to: 1.33.4, drain: true}
  - expect: [healthy]

bug:
  link: https://github.com/rancher/system-upgrade-controller/issues/78
  when: {replicas: 1}
  at: hop
  signature:
    - error: disruption budget
    - nodes: {match: any, schedulable: false}
