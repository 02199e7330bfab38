hopcheck: 1
name: contract-plans
about: The upgrade image's script replaces the program on both nodes, and its `prepare` makes the agent wait.
vars: {distro: null, from: null, target: null, config: null}

cluster: {distro: $(vars.distro), version: $(vars.from), agents: 1, config: $(vars.config)}

steps:
  - upgrade: {to: $(vars.target), method: suc, controller: v0.13.4}
    within: 8m
  - expect:
      - plan: {count: 2, state: complete}
      - logs: {namespace: system-upgrade, container: upgrade, nodes: server-1, message: has been replaced}
      - logs: {namespace: system-upgrade, container: prepare, nodes: agent-1, message: been upgraded to version}
      - logs: {namespace: system-upgrade, container: upgrade, nodes: agent-1, message: has been replaced}
    within: 10s
