hopcheck: 1
name: ssh-second
about: Nothing of an earlier cell on the same machines counts for this one.

cluster: {provider: ssh, version: 1.33.4, agents: 1}

steps:
  - exec: {run: 'systemd-run --unit=earlier --description=test --wait echo said in the second cell', nodes: all}
  - exec: echo by hand >/etc/not-undone
  - expect:
      - nodes: {count: 2, state: ready}
      - logs: {unit: earlier, message: said in the second cell}
      - logs: {unit: earlier, absent: said in the first cell}
