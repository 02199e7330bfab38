hopcheck: 1
name: aggregated-api-down
about: >-
  After a chart upgrade an aggregated API fails its discovery check. Its pod is ready, yet no namespace can be deleted.
  A server that speaks no TLS stands in for the one that could not be reached.
tags: [offline]
matrix:
  registers: [true, false]

cluster: {version: 1.33.4}

steps:
  - helm: {release: manager, chart: charts/extension}
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: scratch}}
  - helm: {release: manager, chart: charts/extension, values: {registers: $(matrix.registers)}}
  - expect: &unavailable
      object: {kind: APIService, name: v1.ext.example.test, fields: {'status.conditions[0].reason': FailedDiscoveryCheck}}
    when: {registers: true}
  - name: delete
    delete: {kind: Namespace, name: scratch}
    within: 20s

bug:
  link: https://github.com/rancher/rancher/issues/56638
  when: {registers: true}
  at: delete
  signature:
    - *unavailable
    - object: {kind: Namespace, name: scratch, terminating: true, condition: NamespaceDeletionDiscoveryFailure}
