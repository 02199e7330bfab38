hopcheck: 1
name: rke2-replace
about: New nodes on the next version take over from three servers and an agent.
vars:
  from: v1.35
  target: v1.36
  # What the new kubelets report, which differs only with stand-in images.
  kubelet: $(vars.target)
  cni: canal
  config: {cni: $(vars.cni)}

cluster:
  distro: rke2
  version: $(vars.from)
  servers: 3
  agents: 1
  config: $(vars.config)

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: $(vars.target), method: replace}
  - expect:
      - nodes: {count: 4, state: ready, version: $(vars.kubelet)}
      - components: {name: rke2, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready}
      - healthy
    within: 5m
