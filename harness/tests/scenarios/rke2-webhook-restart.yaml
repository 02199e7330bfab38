hopcheck: 1
name: rke2-webhook-restart
about: >-
  RKE2 1.21 has the same fatal start-up hook as 1.28. Removing an annotation makes it run again, as a
  new policy does in the later version.
vars: {from: v1.21.5+rke2r1, config: {disable-cloud-controller: true}}

cluster: {distro: rke2, version: $(vars.from), cis: true, config: $(vars.config)}

steps:
  - exec: kubectl annotate namespace kube-system np.rke2.io/dns-
  - webhook: {name: namespaces, resources: namespaces, operations: update, behaviour: down, timeout: 2s}
  - name: restart
    restart: rke2-server

bug:
  at: restart
  signature:
    - unit: {name: rke2-server, state: crash-loop}
    - logs: {unit: rke2-server, message: {regex: 'level=fatal.*failed calling webhook'}}
