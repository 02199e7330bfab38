hopcheck: 1
name: quota-init-container
about: >-
  A quota on limits admits no pod with a container that sets none, so a release with such an init container never rolls
  out. A small chart stands in for the OpenShift GitOps operator and its Dex.
tags: [offline]
matrix:
  limited: [false, true]

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, chart: charts/init-container}
  - name: upgrade-chart
    helm: {release: app, chart: charts/init-container, values: {init: true, limited: $(matrix.limited)}}
    within: 25s

bug:
  link: https://github.com/redhat-developer/gitops-operator/issues/183
  when: {limited: false}
  at: upgrade-chart
  signature:
    - events: {reason: FailedCreate, message: 'failed quota: compute'}
