hopcheck: 1
name: k3s-docker-suite
about: >-
  What k3s's own Docker upgrade test asserts, before a hop and after it: the packaged add-ons, a volume, three types of
  Service, an Ingress, a DaemonSet, DNS and the versions. That test restarts all nodes at once, and this hop takes one at
  a time. It also reads what `ctr version` and `crictl version` print, for which the runtime's version stands in here.
vars:
  from: v1.35
  target: v1.36
matrix:
  addons:
    - {id: all, disable: []}
    - {id: dns-only, disable: [traefik, servicelb, metrics-server, local-storage]}

cluster:
  distro: k3s
  version: $(vars.from)
  servers: 3
  agents: 1
  config: {disable: $(matrix.addons.disable)}

steps:
  - apply: [../fixtures/web.yaml, docker-suite/workloads.yaml]
  - apply: docker-suite/for-addons.yaml
    when: {addons: all}
  - use: docker-suite/checks.yaml
    with: {version: $(vars.from)}
  - name: hop
    upgrade: {to: $(vars.target)}
  - use: docker-suite/checks.yaml
    with: {version: $(vars.target)}
