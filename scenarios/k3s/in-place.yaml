hopcheck: 1
name: k3s-in-place
about: k3s's installer upgrades a server and an agent, and their pods run on undisturbed.
# To test a build of your own, give --set 'target={file: dist/artifacts/k3s}'.
vars:
  from: v1.35
  target: v1.36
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
    throughout:
      - service: {name: web, max-outage: 60s}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - components: {version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - jobs: {name: fetch-web, state: complete}
      - logs: {unit: k3s, absent: 'panic:', since: hop}
      - healthy
    within: 5m
