hopcheck: 1
name: checkpoints
about: Cells that share a cluster and a small workload, for `ci/bench checkpoints`.
vars:
  cluster: {version: 1.33.4}
matrix:
  cell: [a, b, c]

cluster: $(vars.cluster)
checkpoint: set-up

steps:
  - apply: ../../scenarios/fixtures/web.yaml
  - name: set-up
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - exec: {selector: 'app=web', run: 'echo $(matrix.cell) >/tmp/cell'}
