hopcheck: 1
name: vm-boot-only
about: Each cell ends as soon as its VM answers, so that VMs come and go as fast as they can.
vars: {box: hopcheck/debian13}
matrix:
  turn: [1, 2, 3]

cluster:
  version: 1.33.4
  provider: vagrant
  box: $(vars.box)
  prepare: ['echo "booted for turn $(matrix.turn)" >&2; false']

steps:
  - expect:
      - nodes: {state: ready}
