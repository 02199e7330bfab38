hopcheck: 1
name: rke2-webhook-start-offline
about: >-
  A joining server must annotate kube-system before its kube-proxy starts. That calls a webhook behind
  a Service, which it cannot reach without kube-proxy. A script before kube-proxy's unit stands in for
  RKE2's hardening, a `webhook` step for Rancher's, and upstream Kubernetes for RKE2.
tags: [offline]
matrix:
  case:
    - {id: reported, policy: fail, hook: 'ExecStartPre=/usr/local/bin/harden'}
    - {id: fail-open, policy: ignore, hook: 'ExecStartPre=/usr/local/bin/harden'}
    - {id: fixed, policy: fail, hook: 'ExecStartPost=systemd-run sh -c "until harden; do sleep 1; done"'}

cluster:
  version: 1.32.3
  prepare:
    - - sh
      - -ec
      - |
        [ "$(hostname)" = server-2 ] || exit 0
        printf '#!/bin/sh\nexec kubectl --kubeconfig /root/.kube/config annotate --overwrite namespace kube-system example.test/hardened=yes\n' >/usr/local/bin/harden
        chmod +x /usr/local/bin/harden
        mkdir /etc/systemd/system/kube-proxy.service.d
        printf '[Service]\n%s\n' "$1" >/etc/systemd/system/kube-proxy.service.d/harden.conf
      - prepare
      - $(matrix.case.hook)

steps:
  - webhook: {name: namespaces, resources: namespaces, operations: update, failure-policy: $(matrix.case.policy), timeout: 2s}
  - name: join
    join: {role: server, version: 1.33.4}
  - expect:
      - object: {kind: Namespace, name: kube-system, fields: {"metadata.annotations['example.test/hardened']": 'yes'}}

bug:
  link: https://github.com/rancher/rke2/issues?q=default-network-ingress-webhook-policy
  when: {case: reported}
  at: join
  signature:
    - unit: {name: kube-proxy, nodes: server-2, state: crash-loop}
    - logs: {unit: kube-proxy, nodes: server-2, message: failed calling webhook}
