hopcheck: 1
name: rancher-upgrade
about: Rancher and its system charts are upgraded, and then the RKE2 cluster under them.
vars: {rancher-from: 2.8.5, rancher-target: 2.9.2, from: v1.27, target: v1.28}

cluster: {distro: rke2, version: $(vars.from)}

steps:
  - rancher: $(vars.rancher-from)
  - rancher: $(vars.rancher-target)
  - upgrade: $(vars.target)
  - expect:
      - pods: {namespace: cattle-system, selector: 'app=rancher', state: ready}
      - release: {namespace: '*', state: deployed}
      - healthy
    within: 10m
