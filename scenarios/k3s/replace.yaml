hopcheck: 1
name: k3s-replace
about: New nodes on the next version take over from a server and an agent, and the data survives.
vars:
  from: v1.35
  target: v1.36
  disable: []
  config: {disable: $(vars.disable)}

cluster:
  distro: k3s
  version: $(vars.from)
  agents: 1
  config: $(vars.config)

steps:
  - use: ../fixtures/web-is-up.yaml
  - upgrade: {to: $(vars.target), method: replace}
    throughout:
      - service: {name: web, max-outage: 60s}
      - writes
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - nodes: {name: server-1, count: 0}
      - pods: {selector: 'app=web', count: 2, state: ready}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - jobs: {name: fetch-web, state: complete}
      - healthy
    within: 5m
