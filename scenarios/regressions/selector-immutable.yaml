hopcheck: 1
name: selector-immutable
about: A chart that changes a DaemonSet's selector cannot be upgraded. A chart of one DaemonSet stands in for the monitoring chart.
tags: [offline]
matrix:
  deleted-first: [false, true]

cluster: {version: 1.33.4}

steps:
  - helm: {release: exporter, chart: charts/exporter, values: {label: app}}
  - delete: {kind: DaemonSet, name: exporter}
    when: {deleted-first: true}
  - name: upgrade
    helm: {release: exporter, chart: charts/exporter, values: {label: component}}

bug:
  link: https://github.com/rancher/rancher/issues/41042
  when: {deleted-first: false}
  at: upgrade
  signature:
    - error: field is immutable
    - release: {name: exporter, state: failed}
