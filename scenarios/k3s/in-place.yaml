hopcheck: 1
name: k3s-in-place
about: k3s's installer upgrades a server and an agent, and their pods run on undisturbed.
vars:
  from: v1.33
  target: v1.34
  disable: []

cluster:
  distro: k3s
  version: $(vars.from)
  agents: 1
  config: {disable: $(vars.disable)}

steps:
  - apply: ../fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: $(vars.target)}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - components: {version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - jobs: {name: fetch-web, state: complete}
      - logs: {unit: k3s, absent: 'panic:', since: hop}
