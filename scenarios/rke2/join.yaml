hopcheck: 1
name: rke2-join
about: A server on the next version joins, as when an upgrade replaces nodes.
vars:
  from: v1.35
  target: v1.36
  config: {}

cluster:
  distro: rke2
  version: $(vars.from)
  cis: true
  config: $(vars.config)

steps:
  - join: {role: server, version: $(vars.target)}
  - expect:
      - nodes: {count: 2, state: ready}
      - components: {name: rke2, nodes: server-1, version: $(vars.from)}
      - components: {name: rke2, nodes: server-2, version: $(vars.target)}
      - healthy
    within: 5m
