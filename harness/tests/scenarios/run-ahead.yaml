hopcheck: 1
name: run-ahead
about: The first cell passes and the second fails, each in a last step during which the next cell boots its node.
matrix:
  exit: [0, 1, 2]
cluster: {version: 1.33.4}
steps:
  - exec: sleep 2; exit $(matrix.exit)
