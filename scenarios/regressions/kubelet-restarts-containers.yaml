hopcheck: 1
name: kubelet-restarts-containers
about: >-
  The 1.31 kubelet hashes containers differently, and restarts each one that an older kubelet started. The pods are
  the same ones, and look healthy again within seconds.
tags: [offline]
matrix:
  hop: [{from: 1.30.3, to: 1.31.4}, {from: 1.29.4, to: 1.30.3}]

cluster: {version: $(matrix.hop.from)}

steps:
  - apply: ../fixtures/web.yaml
  - name: before
    expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: $(matrix.hop.to)
  - name: undisturbed
    expect:
      - pods: {selector: 'app=web', state: ready, unchanged: [uid, restarts], since: before}
    for: 10s

bug:
  link: https://github.com/kubernetes/kubernetes/issues/129385
  when: {hop.to: 1.31.4}
  at: undisturbed
  signature:
    - events: {selector: 'app=web', message: 'definition changed, will be restarted', since: hop}
    - pods: {selector: 'app=web', match: any, restarts: 1, unchanged: uid, since: before}
