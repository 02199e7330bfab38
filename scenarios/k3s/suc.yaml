hopcheck: 1
name: k3s-suc
about: system-upgrade-controller's Plans upgrade three servers and then an agent.
vars:
  from: v1.35
  target: v1.36
  controller: v0.20.1
  disable: []

cluster:
  distro: k3s
  version: $(vars.from)
  servers: 3
  agents: 1
  config: {disable: $(vars.disable)}

steps:
  - apply: ../fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: $(vars.target), method: suc, controller: $(vars.controller)}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - plan: {count: 2, state: complete, version: $(vars.target)}
      - nodes: {count: 4, state: ready, schedulable: true, version: $(vars.target)}
      - unit: {state: active}
      - pods: {selector: 'app=web', count: 2, state: ready}
      - jobs: {name: fetch-web, state: complete}
      - healthy
    within: 5m
