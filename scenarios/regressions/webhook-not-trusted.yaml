hopcheck: 1
name: webhook-not-trusted
about: >-
  An upgrade gives a webhook a new CA while its pod still serves the old certificate. hopcheck's own webhook stands in
  for the operator's.
tags: [offline]
matrix:
  behaviour: [untrusted, allow]

cluster: {version: 1.33.4}

steps:
  - webhook: {name: rules, resources: limitranges, behaviour: $(matrix.behaviour)}
  - name: write
    apply: {apiVersion: v1, kind: LimitRange, metadata: {name: rule}, spec: {limits: []}}

bug:
  link: https://github.com/prometheus-community/helm-charts/issues/6666
  when: {behaviour: untrusted}
  at: write
  signature:
    - error: certificate signed by unknown authority
