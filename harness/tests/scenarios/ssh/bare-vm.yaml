hopcheck: 1
name: bare-vm
about: An enforcing VM with no cluster, which has a user with sudo and has already logged a denial.

cluster:
  version: 1.33.4
  provider: vagrant
  prepare:
    - |
      set -e
      useradd --create-home qa
      cp -r /root/.ssh /home/qa && chown -R qa /home/qa && restorecon -RF /home/qa
      echo 'qa ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/qa
      cp /usr/bin/busybox /opt/touch && chcon -t container_file_t /opt/touch
      printf '#!/bin/sh\n! runcon system_u:system_r:container_t:s0:c1,c2 /opt/touch "/etc/$1" >/dev/null 2>&1 </dev/null\n' >/opt/deny
      chmod +x /opt/deny
      /opt/deny earlier
      until grep -q 'denied.*comm="touch"' /var/log/audit/audit.log; do sleep 1; done
      echo the VM is ready
      false

steps:
  - expect:
      - nodes: {state: ready}
