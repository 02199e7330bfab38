hopcheck: 1
name: balancer-without-address
about: >-
  The new chart asks for a load balancer that nothing provides, so Helm waits for good. A chart of one Service stands in
  for the one that ignored an old key of its values.
tags: [offline]
matrix:
  type: [LoadBalancer, NodePort]

cluster: {version: 1.33.4}

steps:
  - helm: {release: edge, chart: charts/edge, values: {type: ClusterIP}}
  - name: upgrade
    helm: {release: edge, chart: charts/edge, values: {type: $(matrix.type)}}
    within: 15s

bug:
  link: https://github.com/Artexis10/exomem/pull/396
  when: {type: LoadBalancer}
  at: upgrade
  signature:
    - release: {name: edge, state: pending-upgrade}
    - object: {kind: Service, name: edge, fields: {spec.type: LoadBalancer}}
