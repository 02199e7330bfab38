hopcheck: 1
name: rke2-suc
about: system-upgrade-controller's Plans upgrade three servers and an agent, draining each.
vars:
  from: v1.35
  target: v1.36
  controller: v0.20.1
  servers: 3
  config: {}
matrix:
  cis: [true, false]

cluster:
  distro: rke2
  version: $(vars.from)
  servers: $(vars.servers)
  agents: 1
  cis: {enabled: $(matrix.cis), exempt: [default]}
  config: $(vars.config)

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: $(vars.target), method: suc, controller: $(vars.controller), drain: true}
  - expect:
      - plan: {count: 2, state: complete}
      - nodes: {state: ready, schedulable: true}
      - components: {name: rke2, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready}
      - healthy
    within: 5m
