hopcheck: 1
name: bug
about: A command fails in one of two cells, which gives a reproduction and something to bisect.
matrix:
  code: [0, 3]

cluster: {version: 1.33.4}

steps:
  - name: command
    exec: 'echo last words; exit $(matrix.code)'

bug:
  link: https://example.test/issues/1
  when: {code: 3}
  at: command
  signature:
    - error: last words
