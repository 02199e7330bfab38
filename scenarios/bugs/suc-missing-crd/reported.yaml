hopcheck: 1
name: suc-missing-crd
about: The manifest of system-upgrade-controller v0.13.4 brings no CRD, and one apply of it loses its Role.
matrix:
  case:
    - {id: reported, controller: v0.13.4}
    - {id: with-crd, controller: v0.13.4}
    - {id: workaround, controller: v0.13.4}   # the CRD, and a second apply
    - {id: fixed, controller: v0.14.0}
vars:
  from: v1.28.7+k3s1
  target: v1.29.2+k3s1
  disable: []
  release: https://github.com/rancher/system-upgrade-controller/releases/download/$(matrix.case.controller)
cluster:
  distro: k3s
  version: $(vars.from)
  config: {disable: $(vars.disable)}
  images: ['rancher/system-upgrade-controller:$(matrix.case.controller)']
steps:
  - apply: $(vars.release)/system-upgrade-controller.yaml
    may-fail: namespaces "system-upgrade" not found
  - {apply: $(vars.release)/crd.yaml, when: {case: [with-crd, workaround]}}
  - {apply: $(vars.release)/system-upgrade-controller.yaml, when: {case: workaround}}
  - name: plans
    upgrade: {to: $(vars.target), method: suc}
    within: 6m
bug:
  - link: https://github.com/rancher/system-upgrade-controller/issues/298
    when: {case: reported}
    at: plans
    signature: {error: no matches for kind "Plan"}
  - when: {case: with-crd}
    at: plans
    signature:
      - can: {service-account: system-upgrade/system-upgrade, verb: list, resource: secrets, allowed: false}
      - plan: {state: idle}
