hopcheck: 1
name: nightly
about: >-
  Each minor hop of k3s and RKE2, by each method, with and without CIS and SELinux, keeps a Service answering and
  leaves the cluster healthy. Cells with SELinux run in VMs, and are skipped on a host that has none.
tags: [nightly]
vars:
  box: oraclelinux/9
  box-url: https://oracle.github.io/vagrant-projects/boxes/oraclelinux/9.json
matrix:
  distro: [k3s, rke2]
  hop: {hops: v1.31..v1.36}
  method: [in-place, suc, replace]
  cis: [false, true]
  selinux:
    - {id: 'off', mode: null, provider: docker, box: null, box-url: null}
    - {id: enforcing, mode: enforcing, provider: vagrant, box: $(vars.box), box-url: $(vars.box-url)}

cluster:
  distro: $(matrix.distro)
  version: $(matrix.hop.from)
  provider: $(matrix.selinux.provider)
  box: $(matrix.selinux.box)
  box-url: $(matrix.selinux.box-url)
  selinux: $(matrix.selinux.mode)
  cis: {enabled: $(matrix.cis), exempt: [system-upgrade]}
  agents: 1

steps:
  - use: fixtures/web-is-up.yaml
  - name: hop
    upgrade: {to: $(matrix.hop.to), method: $(matrix.method), drain: true}
    throughout:
      - service: {name: web, max-outage: 60s}
      - writes
  - expect:
      - healthy
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
    within: 10m
  - expect:
      - avc: {absent: true, source: [container_t, container_runtime_t, spc_t], since: hop}
    when: {selinux: enforcing}
