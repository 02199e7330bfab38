hopcheck: 1
name: orphaned-finalizer
about: >-
  An operator that has given up its finalizer no longer removes it either, so the pods that its old version marked
  never finish terminating. A script stands in for kube-image-keeper.
tags: [offline]
matrix:
  removes: [false, true]

cluster: {version: 1.33.4}

steps:
  - apply: ../fixtures/web.yaml
  - helm: {release: keeper, chart: charts/finalizing-operator, values: {adds: true, removes: true}}
    within: 30s
  - expect:
      - object: {kind: Pod, selector: 'app=web', count: 2, fields: {'metadata.finalizers[0]': example.test/images}}
    within: 30s
  - helm: {release: keeper, chart: charts/finalizing-operator, values: {adds: false, removes: $(matrix.removes)}}
    within: 30s
  - name: delete-pods
    delete: {kind: Pod, selector: 'app=web', wait: true}
    within: 20s

bug:
  link: https://github.com/enix/kube-image-keeper/issues/183
  when: {removes: false}
  at: delete-pods
  signature:
    - object: {kind: Pod, selector: 'app=web', terminating: true, fields: {'metadata.finalizers[0]': example.test/images}}
