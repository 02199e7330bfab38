hopcheck: 1
name: k3s-datastore
about: Two servers that share a database are upgraded in turn, and no write is lost.
vars:
  from: v1.35
  target: v1.36
  disable: []
matrix:
  datastore: [postgres, mysql]

cluster:
  distro: k3s
  version: $(vars.from)
  servers: 2
  datastore: $(matrix.datastore)
  config: {disable: $(vars.disable)}

steps:
  - use: ../fixtures/web-is-up.yaml
  - name: hop
    upgrade: {to: $(vars.target)}
    throughout:
      - api: {max-outage: 60s}
      - service: {name: web, max-outage: 60s}
      - writes
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - components: {version: $(vars.target)}
      - healthy
    within: 5m
