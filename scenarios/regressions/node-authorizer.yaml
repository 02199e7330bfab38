hopcheck: 1
name: node-authorizer
about: >-
  From 1.32 a node may read only its own Node, so a network agent that lists them all under that identity never starts.
  A question to the API stands in for the agent.
tags: [offline]
matrix:
  gate: [true, false]

cluster: {version: 1.31.4}

steps:
  - expect: &lists {can: {node: server-1, verb: list, resource: nodes}}
  - upgrade:
      to: 1.32.3
      args: {kube-apiserver: --feature-gates=AuthorizeNodeWithSelectors=$(matrix.gate)}
  - name: lists-nodes
    expect: *lists
    within: 5s

bug:
  link: https://github.com/mysticaltech/terraform-hcloud-kube-hetzner/issues/1714
  when: {gate: true}
  at: lists-nodes
  signature:
    - error: cannot read all nodes
