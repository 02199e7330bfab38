hopcheck: 1
name: k3s-selinux
about: In two enforcing VMs, k3s's installer upgrades a server and an agent, and their confined pods are denied nothing.
tags: [vm-k3s]
vars:
  from: v1.35
  target: v1.36
  disable: []
  box: hopcheck/debian13

cluster:
  distro: k3s
  version: $(vars.from)
  agents: 1
  provider: vagrant
  box: $(vars.box)
  selinux: enforcing
  config: {disable: $(vars.disable)}
  # With one emulated CPU, k3s misses its own deadlines.
  nodes: {servers: {cpus: 2}}

steps:
  - apply: ../fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: $(vars.target)}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - jobs: {name: fetch-web, state: complete}
      - process: {name: httpd, domain: container_t}
      - avc: {absent: true, pod: default/}
      - healthy
    within: 5m
