hopcheck: 1
name: suc-mount-denied
about: >-
  Repeats the reported upgrade, and watches for its denial. The report's thread found no cause and no reliable
  trigger, so a pass means only that it did not happen this time: use --repeat. The controller is installed
  directly, and not by importing the cluster into Rancher.
vars:
  box: oraclelinux/8
  box-url: https://oracle.github.io/vagrant-projects/boxes/oraclelinux/8.json
cluster:
  distro: k3s
  version: v1.19.12+k3s1
  provider: vagrant
  box: $(vars.box)
  box-url: $(vars.box-url)
  selinux: enforcing
  servers: 2
  agents: 1
steps:
  - name: hop
    upgrade: {to: v1.19.13-rc1+k3s1, method: suc, controller: v0.6.2}
  - expect:
      - avc: {absent: true, permission: mount, class: filesystem, since: hop}
bug:
  link: https://github.com/rancher/system-upgrade-controller/issues?q=selinux+mount+denied
  intermittent: true
  at: hop
  signature:
    - avc: {permission: mount, class: filesystem, since: hop}
    - pods: {namespace: system-upgrade, selector: upgrade.cattle.io/plan, match: any, state: pending}
