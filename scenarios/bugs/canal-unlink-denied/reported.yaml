hopcheck: 1
name: canal-unlink-denied
about: >-
  The report is about RKE1, which hopcheck does not run. This shows its mechanism on an EL8 system with its real
  container-selinux: an init container replaces a file that an earlier pod wrote. A busybox script stands in for
  Canal's install-cni, and RKE2 for RKE1.
matrix:
  privileged: [false, true]
vars:
  box: oraclelinux/8
  box-url: https://oracle.github.io/vagrant-projects/boxes/oraclelinux/8.json
cluster:
  distro: rke2
  version: v1.28.8+rke2r1
  provider: vagrant
  box: $(vars.box)
  box-url: $(vars.box-url)
  selinux: enforcing
  prepare: ['mkdir -p /srv/net.d && chcon -t container_file_t /srv/net.d']
steps:
  - apply: canal.yaml
  - expect: [pods: {selector: 'app=canal,edition=first', state: ready}]
  - name: roll-out
    patch:
      kind: DaemonSet
      name: canal
      strategic:
        spec:
          template:
            metadata: {labels: {edition: second}}
            spec: {initContainers: [{name: install-cni, securityContext: {privileged: $(matrix.privileged)}}]}
  - name: rolled-out
    expect: [pods: {selector: 'app=canal,edition=second', state: ready}]
bug:
  link: https://github.com/rancher/rke/issues/1691
  when: {privileged: false}
  at: rolled-out
  signature:
    - avc: {source: container_t, target: container_file_t, permission: unlink, name: 10-canal.conflist, since: roll-out}
