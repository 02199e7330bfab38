hopcheck: 1
name: release-checkpoint
about: In a copy of a k3s or RKE2 cluster, DNS and Services answer at once, and the image archives are in their place.
matrix:
  release:
    - {name: k3s, version: v1.21.2+k3s1, agents: 1, config: {disable: [traefik, servicelb, metrics-server, local-storage]}}
    - {name: rke2, version: v1.21.5+rke2r2, agents: 0, config: {disable-cloud-controller: true}}

cluster:
  distro: $(matrix.release.name)
  version: $(matrix.release.version)
  agents: $(matrix.release.agents)
  config: $(matrix.release.config)
checkpoint: set-up

steps:
  - apply: ../../../scenarios/fixtures/web.yaml
  - name: set-up
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - exec: {selector: 'app=web', run: 'wget -qO- -T 2 web.default.svc.cluster.local', output: web-}
  - exec: {nodes: all, run: 'ls /var/lib/rancher/*/agent/images/hopcheck-release-*'}
