hopcheck: 1
name: canal-unlink-denied-offline
about: >-
  A DaemonSet's init container puts a file into a host folder. At the next rollout it must replace the file, which
  has the MCS categories of the earlier pod, and SELinux refuses. A busybox script stands in for Canal's
  install-cni, and upstream Kubernetes on Debian's policy for RKE1 on CentOS.
tags: [vm]
vars:
  cluster: {distro: kubernetes, version: 1.33.4, box: hopcheck/debian13}
matrix:
  privileged: [false, true]

cluster:
  distro: $(vars.cluster.distro)
  version: $(vars.cluster.version)
  provider: vagrant
  box: $(vars.cluster.box)
  selinux: enforcing
  # Docker labelled the real folder so, for a volume with :z.
  prepare: ['mkdir -p /srv/net.d && chcon -t container_file_t /srv/net.d']

steps:
  - apply: canal.yaml
  - expect:
      - pods: {selector: 'app=canal,edition=first', state: ready}
      - file: {path: /srv/net.d/10-canal.conflist, label: container_file_t}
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
    expect:
      - pods: {selector: 'app=canal,edition=second', state: ready}
  - expect:
      - avc: {absent: true, source: [container_t, spc_t]}

bug:
  link: https://github.com/rancher/rke/issues/1691
  when: {privileged: false}
  at: rolled-out
  signature:
    - avc: {source: container_t, target: container_file_t, permission: unlink, name: 10-canal.conflist, since: roll-out}
    - logs: {selector: 'edition=second', container: install-cni, message: Permission denied, since: roll-out}
