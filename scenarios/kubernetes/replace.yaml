hopcheck: 1
name: replace-nodes
about: New nodes on the next version take over from a server and an agent, and the data survives.
tags: [offline]

cluster: {version: 1.32.3, agents: 1}

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: 1.33.4, method: replace}
  - expect:
      - nodes: {count: 2, state: ready, version: 1.33.4}
      - nodes: {nodes: [server-2, agent-2], count: 2}
      - pods: {selector: 'app=web', count: 2, state: ready}
  - apply: ../fixtures/fetch-web.yaml
  - expect:
      - jobs: {name: fetch-web, state: complete}
