hopcheck: 1
name: checkpoints
about: Cells that share a cluster and a small workload, for `ci/bench checkpoints`.
vars: {provider: docker, agents: 0}
matrix:
  cell: [a, b, c]

cluster: {version: 1.33.4, provider: $(vars.provider), agents: $(vars.agents)}
checkpoint: set-up

steps:
  - apply: ../../scenarios/fixtures/web.yaml
  - name: set-up
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - exec: {selector: 'app=web', run: 'echo $(matrix.cell) >/tmp/cell'}
