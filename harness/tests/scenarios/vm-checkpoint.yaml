hopcheck: 1
name: vm-checkpoint
about: >-
  A copy of an enforcing VM has its memory. It comes back from a power cut with only its disk, and the first denial
  and log line of its next boot are seen.

cluster: {version: 1.33.4, provider: vagrant, selinux: enforcing}
checkpoint: set-up

steps:
  - name: set-up
    exec: |
      touch /run/in-memory
      cp /usr/bin/busybox /opt/touch && chcon -t container_file_t /opt/touch
      printf '#!/bin/sh\n! runcon system_u:system_r:container_t:s0:c1,c2 /opt/touch "/etc/$1" >/dev/null 2>&1 </dev/null\n' >/opt/deny
      chmod +x /opt/deny
      printf '[Unit]\nDefaultDependencies=no\nBefore=auditd.service\n[Service]\nType=oneshot\nExecStart=/opt/deny b\n' >/etc/systemd/system/first-words.service
      restorecon /etc/systemd/system/first-words.service
      systemctl add-wants --no-reload sysinit.target first-words.service
      systemd-run --unit=last-words --property=RemainAfterExit=yes --property='ExecStop=/usr/bin/touch /var/was-shut-down' true
  # It ends with lines that are read, but are not yet on the disk. The pause is for the pods that proved the copy to
  # go, since that syncs the disk.
  - name: before-the-cut
    exec: |
      test -e /run/in-memory
      /opt/deny a
      sleep 30; sync
      for each in 1 2 3 4 5 6 7 8; do auditctl -m "$(printf %08000d "$each")"; done
      seq 100 | systemd-cat
  - name: cut
    power-off: server-1
  - heal: all
  - exec: test ! -e /run/in-memory && test ! -e /var/was-shut-down
  - expect:
      - nodes: {state: ready}
      - avc: {source: container_t, target: etc_t, permission: write, count: 2, since: before-the-cut}
      - logs: {unit: kernel, message: Linux version, count: 1, since: cut}
    within: 10s
