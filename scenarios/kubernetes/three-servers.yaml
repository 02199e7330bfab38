hopcheck: 1
name: three-servers
about: >-
  Three servers are drained and upgraded one at a time. The API goes on with one of them stopped.
tags: [offline]

cluster: {version: 1.32.3, servers: 3}

steps:
  - apply: ../fixtures/web.yaml
  - upgrade: {to: 1.33.4, drain: true}
  - expect:
      - nodes: {count: 3, state: ready, schedulable: true, version: 1.33.4}
      - components: {version: 1.33.4}
      - pods: {selector: 'app=web', count: 2, state: ready}
  - stop: {unit: kube-apiserver, nodes: server-1}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: written-elsewhere}}
  - expect:
      - unit: {name: kube-apiserver, nodes: server-1, state: inactive}
      - object: {kind: ConfigMap, name: written-elsewhere}
