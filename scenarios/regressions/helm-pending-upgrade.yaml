hopcheck: 1
name: helm-pending-upgrade
about: >-
  A Helm that is killed in mid-upgrade leaves its release pending, and every later upgrade is refused. A `helm` step
  and a small chart stand in for RKE2's helm-install Job and its packaged chart.
tags: [offline]
matrix:
  killed: [true, false]

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, chart: charts/without-policy}
  - helm: {release: app, chart: charts/slow-hook}
    faults:
      - once: {release: {name: app, state: pending-upgrade}}
        interrupt: kill
        when: {killed: true}
  - name: upgrade-again
    helm: {release: app, chart: charts/without-policy}
  - expect: [healthy]

bug:
  link: https://github.com/rancher/rke2/issues/1124
  when: {killed: true}
  at: upgrade-again
  signature:
    - error: {regex: 'another operation .* is in progress'}
    - release: {name: app, state: pending-upgrade}
