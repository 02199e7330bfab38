hopcheck: 1
name: ssh-upgrade
about: An upgrade on the user's own machines, and each step that is done in another way there.
vars: {outsider: 192.0.2.1}

cluster:
  provider: ssh
  hosts: {os: debian}
  version: 1.32.3
  agents: 1

steps:
  - apply: ../../../../scenarios/fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: 1.33.4}
  - apply: ../../../../scenarios/fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready, version: 1.33.4}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - jobs: {name: fetch-web, state: complete}
      - unit: {name: ssh, state: active}

  - put: {path: [/etc/motd, /srv/new/folder/file], content: written by the scenario}
  - exec: {run: 'systemd-run --unit=earlier --description=test --wait echo said in the first cell', nodes: all}
  # A machine that is not of the cluster would refuse this at once, if the nodes were not isolated.
  - exec: {run: 'timeout 1 socat - TCP:$(vars.outsider):10250', nodes: all, exit: 124}

  # The agent is reached through the server.
  - partition: {nodes: agent-1}
  - exec: {run: 'echo still reached', nodes: agent-1, output: still reached}
  - heal: all

  - name: drop
    exec:
      nodes: agent-1
      run: >-
        systemd-run --unit=drop --description=test
        sh -c 'sleep 1; iptables -w -I INPUT -p tcp --dport 22 -j REJECT --reject-with tcp-reset;
        sleep 2; echo said in the gap; sleep 2; iptables -w -D INPUT 1; echo said after it'
  - expect:
      - logs: {unit: drop, message: said in the gap, count: 1}
      # The first line can slip out before the reset, and the reboot must not begin within the gap.
      - logs: {unit: drop, message: said after it, count: 1}

  - reboot: agent-1
  - expect: healthy
