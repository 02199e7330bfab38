hopcheck: 1
name: rollback
about: After two hops, a snapshot brings two servers back to the old version and the data of that time.
tags: [offline]

cluster: {version: 1.32.3, servers: 2}

steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: state}, data: {written: before}}
  - snapshot: before
  - upgrade: {to: [1.33.4, 1.34.3]}
  - patch: {kind: ConfigMap, name: state, merge: {data: {written: after}}}
  - expect:
      - components: {version: 1.34.3}
      - object: {kind: ConfigMap, name: state, fields: {data.written: after}}
  - rollback: before
  - expect:
      - nodes: {count: 2, state: ready, version: 1.32.3}
      - components: {version: 1.32.3}
      - object: {kind: ConfigMap, name: state, fields: {data.written: before}}
