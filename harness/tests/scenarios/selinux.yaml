hopcheck: 1
name: selinux
about: Denials are seen across log rotation and a reboot, and each SELinux check fails when it should.

cluster:
  version: 1.33.4
  provider: vagrant
  selinux: enforcing
  # A process in a pod's domain, with no pod to wait for, that may not write to /etc.
  prepare:
    - |
      cp /usr/bin/busybox /opt/touch && chcon -t container_file_t /opt/touch
      printf '#!/bin/sh\n! runcon system_u:system_r:container_t:s0:c1,c2 /opt/touch "/etc/$1" >/dev/null 2>&1 </dev/null\n' >/opt/deny
      chmod +x /opt/deny

steps:
  - expect:
      - avc: {absent: true, source: container_t}
      - file: {path: /usr/bin/containerd, label: dockerd_exec_t}
      - process: {name: containerd, domain: dockerd_t}
  - {expect: {file: {path: /usr/bin/containerd, label: bin_t}}, within: 0s, fails: dockerd_exec_t}
  - {expect: {process: {name: containerd, domain: container_t}}, within: 0s, fails: dockerd_t}

  - name: rotation
    exec: '/opt/deny a; kill -USR1 $(cat /run/auditd.pid); sleep 2; /opt/deny b; test -e /var/log/audit/audit.log.1'
  - expect:
      - avc: {source: container_t, target: etc_t, class: dir, permission: write, command: touch, count: 2}
      - avc: {absent: true, source: container_t, allow: [{command: touch}]}
  - {expect: {avc: {absent: true, source: container_t, allow: [{permission: read}]}}, fails: 'was denied { write } on dir etc_t'}

  # The first of these is logged after the connection has gone.
  - exec: |
      systemd-run --unit=last-words --property=RemainAfterExit=yes --property='ExecStop=/opt/deny c' --property=Before=ssh.service true
  - name: reboot
    reboot: server-1
  - exec: /opt/deny d
  - expect:
      - avc: {source: container_t, target: etc_t, permission: write, count: 2, since: reboot}
      - avc: {source: container_t, target: etc_t, permission: write, count: 4, since: rotation}

  - name: switched-off
    exec: setenforce 0; setenforce 1
  - expect: {avc: {absent: true, source: container_t, since: switched-off}}
