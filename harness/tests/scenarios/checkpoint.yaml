hopcheck: 1
name: checkpoint
about: A copy takes a new node and a hop, and a check that only a restore breaks passes on a fresh cluster.
matrix:
  then: [grow, count-restarts]

cluster: {version: 1.32.3}
checkpoint: set-up

steps:
  - apply: ../../../scenarios/fixtures/web.yaml
  - name: set-up
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - when: {then: grow}
    join: {role: agent}
  - when: {then: grow}
    upgrade: {to: 1.33.4, nodes: servers}
  - when: {then: grow}
    expect: [healthy]
  - when: {then: count-restarts}
    expect:
      - pods: {selector: 'app=web', restarts: 0}
    within: 0s
