hopcheck: 1
name: operator-lease-forbidden
about: >-
  A new operator elects its leader by a Lease, and its Role still covers only ConfigMaps. Its pod is ready, and it does
  no work. A script stands in for the Spark operator, and the ConfigMap `work` for what that reconciles.
tags: [offline]
matrix:
  granted: [false, true]

cluster: {version: 1.33.4}

steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: work}}
  - helm: {release: operator, chart: charts/elected-operator, values: {lock: configmap}}
    within: 30s
  - expect:
      - object: {kind: ConfigMap, name: work, fields: {data.revision: 1}}
    within: 20s
  - helm: {release: operator, chart: charts/elected-operator, values: {lock: lease, granted: $(matrix.granted)}}
    within: 30s
  - name: reconciled
    expect:
      - object: {kind: ConfigMap, name: work, fields: {data.revision: 2}}
    within: 15s

bug:
  link: https://github.com/kubeflow/spark-operator/pull/1647
  when: {granted: false}
  at: reconciled
  signature:
    - logs: {selector: 'app=operator', message: {regex: 'leases.* is forbidden'}}
    - can: {service-account: default/operator, verb: get, resource: leases.coordination.k8s.io, allowed: false}
