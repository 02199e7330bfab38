hopcheck: 1
name: ssh-denials
about: A denial is read over SSH, one from before the cell does not count, and the machine gets its mode back.

cluster: {provider: ssh, version: 1.33.4, selinux: enforcing}

steps:
  - expect:
      - avc: {absent: true, source: container_t, target: etc_t}
  - exec: /opt/deny now
  - expect:
      - avc: {source: container_t, target: etc_t, class: dir, permission: write, command: touch, count: 1}
  - {expect: {avc: {absent: true, source: container_t, target: etc_t}}, fails: 'was denied { write } on dir etc_t'}
  - selinux: permissive
