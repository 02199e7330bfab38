hopcheck: 1
name: service-stale-selector
about: >-
  A release renames a label of its pods and not its Service's selector. Helm succeeds, the pods are ready, and the
  Service has no endpoints. A small chart stands in for kube-prometheus-stack and the pods that its operator makes.
tags: [offline]
matrix:
  selects: [app, app.kubernetes.io/name]

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, chart: charts/relabelled, values: {label: app, selects: app}}
  - name: upgrade-chart
    helm: {release: app, chart: charts/relabelled, values: {label: app.kubernetes.io/name, selects: $(matrix.selects)}}
    within: 30s
  - name: answers
    expect:
      - pods: {selector: 'instance=main', state: ready}
    for: 10s
    throughout:
      - service: {name: metrics, max-outage: 5s}

bug:
  link: https://github.com/prometheus-community/helm-charts/issues/1009
  when: {selects: app}
  at: answers
  signature:
    - pods: {selector: 'instance=main', state: ready}
    - object: {kind: Endpoints, name: metrics, fields: {subsets: null}}
