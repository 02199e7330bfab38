hopcheck: 1
name: first-bad-version
about: >-
  For `hopcheck bisect --along to`: which is the first version whose kubelet restarts the containers that 1.29 started?
  Under `run`, the cells that do so fail.
tags: [bisect]
matrix:
  to: [1.30.3, 1.31.4, 1.32.3, 1.33.4, 1.34.3]

cluster: {version: 1.29.4}

steps:
  - apply: ../fixtures/web.yaml
  - name: before
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - upgrade: $(matrix.to)
  - expect:
      - pods: {selector: 'app=web', state: ready, unchanged: [uid, restarts], since: before}
    for: 10s
