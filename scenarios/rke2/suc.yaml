hopcheck: 1
name: rke2-suc
about: Plans of system-upgrade-controller v0.13.4 upgrade three servers and an agent, draining each.
vars: {from: v1.27, target: v1.28, controller: v0.13.4}
matrix:
  cis: [true, false]

cluster:
  distro: rke2
  version: $(vars.from)
  servers: 3
  agents: 1
  cis: {enabled: $(matrix.cis), exempt: [default]}

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: $(vars.target), method: suc, controller: $(vars.controller), drain: true}
  - expect:
      - plan: {count: 2, state: complete}
      - nodes: {count: 4, state: ready, schedulable: true, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready}
    within: 5m
