hopcheck: 1
name: removed-flag
about: >-
  1.21 removed the feature gate BlockVolume. An API server that is still given it exits, and only its own log says
  why.
tags: [offline]
matrix:
  gate:
    - {id: kept, args: ['--feature-gates=BlockVolume=true']}
    - {id: dropped, args: []}

cluster:
  version: 1.20.3
  args: {kube-apiserver: ['--feature-gates=BlockVolume=true']}

steps:
  - name: hop
    upgrade: {to: 1.21.2, args: {kube-apiserver: $(matrix.gate.args)}}
  - expect: [healthy]

bug:
  link: https://github.com/kubernetes/kubernetes/issues/100988
  when: {gate: kept}
  at: hop
  signature:
    - logs: {unit: kube-apiserver, message: 'unrecognized feature gate: BlockVolume', since: hop}
    - unit: {name: kube-apiserver, state: crash-loop}
