hopcheck: 1
name: suc-mount-denied-offline
about: >-
  Shows only that a real denied mount during an upgrade is caught, and tied to the pod that it leaves stuck in
  Init. The reported bug has no known cause, and this claims none. A Job whose init container mounts a tmpfs stands
  in for the controller's, and it is that container which is denied, where in the report it was the runtime.
  As there, the pod goes on once SELinux stops enforcing.
tags: [vm]

cluster: {version: 1.32.3, provider: vagrant, selinux: enforcing}

steps:
  - name: hop
    upgrade: 1.33.4
  - expect:
      - nodes: {state: ready, version: 1.33.4}
      - avc: {absent: true, permission: mount}
  - name: apply-job
    apply: upgrade-job.yaml
  - name: job-done
    expect:
      - jobs: {name: apply-plan, state: complete}
    continue: true
  - selinux: permissive
  - expect:
      - jobs: {name: apply-plan, state: complete}

bug:
  link: https://github.com/rancher/system-upgrade-controller/issues?q=selinux+mount+denied
  at: job-done
  signature:
    - avc: {permission: mount, class: filesystem, command: mount, pod: default/apply-plan-, since: apply-job}
    - pods: {selector: 'job-name=apply-plan', state: pending}
