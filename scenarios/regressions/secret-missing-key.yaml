hopcheck: 1
name: secret-missing-key
about: >-
  A Secret that an upgrade keeps as it was lacks a key that the new pod reads, so the container is never made. A small
  chart that keeps its Secret by `lookup` stands in for Epinio's.
tags: [offline]
matrix:
  merged: [false, true]

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, chart: charts/kept-secret}
  - name: upgrade-chart
    helm: {release: app, chart: charts/kept-secret, values: {ui: true, merged: $(matrix.merged)}}
    within: 25s

bug:
  link: https://github.com/epinio/epinio/issues/2085
  when: {merged: false}
  at: upgrade-chart
  signature:
    - pods: {selector: 'app=ui', match: any, waiting: find key uiSecret}
