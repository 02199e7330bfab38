hopcheck: 1
name: rke2-replace
about: New nodes on the next version take over from three servers and an agent.
vars: {from: v1.35, target: v1.36, cni: canal}

cluster:
  distro: rke2
  version: $(vars.from)
  servers: 3
  agents: 1
  config: {cni: $(vars.cni)}

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: $(vars.target), method: replace}
  - expect:
      - nodes: {count: 4, state: ready, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready}
      - healthy
    within: 5m
