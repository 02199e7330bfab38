hopcheck: 1
name: contract-k3s-plans
about: The upgrade image's script replaces the program on both nodes, and its `prepare` makes the agent wait.
vars: {target: v1.21.2+k3s1}

cluster:
  distro: k3s
  version: v1.20.8+k3s1
  agents: 1
  config: {disable: [traefik, servicelb, metrics-server, local-storage]}

steps:
  - upgrade: {to: $(vars.target), method: suc, controller: v0.13.4}
    within: 8m
  - expect:
      - plan: {count: 2, state: complete}
      - logs: {namespace: system-upgrade, container: upgrade, nodes: server-1, message: has been replaced}
      - logs: {namespace: system-upgrade, container: prepare, nodes: agent-1, message: been upgraded to version}
      - logs: {namespace: system-upgrade, container: upgrade, nodes: agent-1, message: has been replaced}
    within: 10s
