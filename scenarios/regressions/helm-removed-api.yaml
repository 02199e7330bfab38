hopcheck: 1
name: helm-removed-api
about: >-
  A Helm release that holds a PodSecurityPolicy cannot be upgraded once 1.25 has removed that API, even to a chart
  without one. Two small charts stand in for RKE2's packaged ones.
tags: [offline]
matrix:
  first: [hop, chart]

cluster: {version: 1.24.3}

steps:
  - helm: {release: app, chart: charts/with-policy}
  - helm: {release: app, chart: charts/without-policy}
    when: {first: chart}
  - upgrade: 1.25.3
  - name: upgrade-chart
    helm: {release: app, chart: charts/without-policy}
  - expect:
      - release: {name: app, state: deployed, version: 2.0.0}

bug:
  link: https://github.com/rancher/rke2/issues/3545
  when: {first: hop}
  at: upgrade-chart
  signature:
    - error: {regex: 'current release manifest.*no matches for kind "PodSecurityPolicy"'}
