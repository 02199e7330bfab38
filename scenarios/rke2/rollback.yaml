hopcheck: 1
name: rke2-rollback
about: After an upgrade, an etcd snapshot brings back the old version and the data of that time.
vars:
  from: v1.35
  target: v1.36
  config: {}

cluster: {distro: rke2, version: $(vars.from), config: $(vars.config)}

steps:
  - snapshot: before
  - upgrade: $(vars.target)
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: written-later}}
  - rollback: before
  - expect:
      - components: {name: rke2, version: $(vars.from)}
      - object: {kind: ConfigMap, name: written-later, count: 0}
      - healthy
    within: 5m
