hopcheck: 1
name: k3s-cis
about: A hardened k3s still refuses a privileged pod after an upgrade.
vars:
  from: v1.35
  target: v1.36
  disable: []

cluster:
  distro: k3s
  version: $(vars.from)
  cis: true
  config: {disable: $(vars.disable)}

steps:
  - upgrade: $(vars.target)
  - apply: ../fixtures/privileged-job.yaml
  - expect:
      - events: {name: privileged, reason: FailedCreate, message: {regex: 'PodSecurity|pod security policy'}}
      - pods: {selector: 'job-name=privileged', count: 0}
  - delete: {kind: Job, name: privileged}
  - expect: healthy
    within: 5m
