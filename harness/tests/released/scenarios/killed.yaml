hopcheck: 1
name: killed
about: The second step lasts until hopcheck is killed.

cluster: {version: 1.33.4}

steps:
  - exec: systemd-run --wait --unit=witness echo before the kill
  - name: endless
    exec: sleep 600
    within: 10m
