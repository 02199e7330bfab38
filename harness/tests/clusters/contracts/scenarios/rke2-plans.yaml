hopcheck: 1
name: contract-rke2-plans
about: >-
  The upgrade image's script replaces the program on a server. There is no agent, since its `prepare` would wait for
  a kubelet of the release's own version, which stand-in images do not have.
vars: {target: v1.21.5+rke2r2}

cluster: {distro: rke2, version: v1.21.5+rke2r1, config: {disable-cloud-controller: true}}

steps:
  - upgrade: {to: $(vars.target), method: suc, controller: v0.13.4}
    within: 15m
  - expect:
      - plan: {count: 1, state: complete}
      - logs: {namespace: system-upgrade, container: upgrade, message: has been replaced}
    within: 10s
