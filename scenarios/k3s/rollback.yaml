hopcheck: 1
name: k3s-rollback
about: After an upgrade, a snapshot brings back the old version and the data of that time.
vars:
  from: v1.35
  target: v1.36
  disable: []
matrix:
  datastore: [{id: sqlite, etcd: false}, {id: etcd, etcd: true}]

cluster:
  distro: k3s
  version: $(vars.from)
  agents: 1
  config: {disable: $(vars.disable), cluster-init: $(matrix.datastore.etcd)}

steps:
  - apply: ../fixtures/web.yaml
  - snapshot: before
  - upgrade: $(vars.target)
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: written-later}}
  - rollback: before
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.from)}
      - object: {kind: ConfigMap, name: written-later, count: 0}
      - pods: {selector: 'app=web', count: 2, state: ready}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - jobs: {name: fetch-web, state: complete}
      - healthy
    within: 5m
