hopcheck: 1
name: three-servers
about: >-
  Three servers are drained and upgraded one at a time. Each has its outage, and the API as a whole has none.
  Then one is cut off in the middle of a second hop, and no acknowledged write is lost.
tags: [offline]

cluster: {version: 1.32.3, servers: 3}

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: 1.33.4, drain: true}
    throughout:
      - api: {max-outage: 0s, timeout: 5s}
      - api: {nodes: servers, min-outage: 1s, timeout: 5s}
  - upgrade: 1.34.3
    throughout: [writes]
    faults:
      - once: {nodes: {name: server-1, version: 1.34.3}}
        partition: server-3
        for: 10s
  - expect:
      - healthy
      - components: {version: 1.34.3}
  - stop: {unit: kube-apiserver, nodes: server-1}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: written-elsewhere}}
  - expect:
      - unit: {name: kube-apiserver, nodes: server-1, state: inactive}
      - object: {kind: ConfigMap, name: written-elsewhere}
