hopcheck: 1
name: rke2-in-place
about: RKE2's installer upgrades a server and an agent, with and without the CIS profile.
vars:
  from: v1.35
  target: v1.36
  config: {}
matrix:
  cis: [true, false]

cluster:
  distro: rke2
  version: $(vars.from)
  agents: 1
  cis: {enabled: $(matrix.cis), exempt: [default]}
  config: $(vars.config)

steps:
  - apply: ../fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: $(vars.target)}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready}
      - components: {name: rke2, version: $(vars.target)}
      - unit: {state: active}
      - pods: {selector: 'app=web', count: 2, state: ready}
      - jobs: {name: fetch-web, state: complete}
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
      - healthy
    within: 5m
