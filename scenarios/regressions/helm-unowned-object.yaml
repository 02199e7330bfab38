hopcheck: 1
name: helm-unowned-object
about: >-
  A new chart lists an object that is already there and that the release does not own, and Helm refuses to adopt it.
  A ConfigMap that the old chart made by a hook stands in for the Alloy objects of Grafana's k8s-monitoring chart.
tags: [offline]
matrix:
  helm:
    - {id: plain, args: []}
    - {id: adopting, args: [--take-ownership]}

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, chart: charts/collector, values: {old: true}}
  - name: upgrade-chart
    helm: {release: app, chart: charts/collector, values: {old: false}, args: $(matrix.helm.args)}
    within: 30s
  - expect:
      - object: {kind: ConfigMap, name: collector, fields: {data.revision: 2}}
    within: 10s

bug:
  link: https://github.com/grafana/k8s-monitoring-helm/issues/1964
  when: {helm: plain}
  at: upgrade-chart
  signature:
    - error: invalid ownership metadata
