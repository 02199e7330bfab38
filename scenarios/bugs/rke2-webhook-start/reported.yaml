hopcheck: 1
name: rke2-webhook-start
about: >-
  Under CIS, a 1.28.8 server that joins 1.27 crash-loops behind a fail-closed webhook on Namespaces.
  A `webhook` step stands in for Rancher's and Kyverno's.
matrix:
  case:
    - {id: reported, joiner: v1.28.8+rke2r1}
    - {id: workaround, joiner: v1.28.8+rke2r1}
    - {id: fixed, joiner: v1.28.11+rke2r1}
cluster: {distro: rke2, version: v1.27.10+rke2r1, cis: true}
steps:
  - when: {case: workaround}
    exec: >-
      kubectl annotate namespace kube-system np.rke2.io/ingress-webhook=resolved
      np.rke2.io/snapshot-validation-webhook=resolved np.rke2.io/metrics-server=resolved
  - webhook: {name: namespaces, resources: namespaces, operations: update}
  - name: join
    join: {role: server, version: $(matrix.case.joiner)}
bug:
  link: https://github.com/rancher/rke2/issues?q=default-network-ingress-webhook-policy
  when: {case: reported}
  at: join
  signature:
    - logs: {unit: rke2-server, nodes: server-2, message: {regex: 'level=fatal.*Failed to apply network policy'}}
