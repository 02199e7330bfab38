hopcheck: 1
name: k3s-mixed-start
about: >-
  An agent starts on an older version than its server, with a config.yaml, a registries.yaml and a variable for its
  installer as people paste them. Then a build in an image takes its place, by a Plan.

cluster:
  distro: k3s
  version: v1.21.2+k3s1
  agents: 1
  config: pasted/config.yaml
  registries: pasted/registries.yaml
  install-env: {K3S_NOTE: it's "here"}
  nodes: {agent-1: {version: v1.20.8+k3s1}}

steps:
  - expect:
      - components: {nodes: server-1, version: v1.21.2+k3s1}
      - components: {nodes: agent-1, version: v1.20.8+k3s1}
      - object: {kind: Node, selector: pasted=yes, count: 2}
  - exec: {run: grep here /etc/systemd/system/k3s.service.env}
  - exec: {run: 'grep cached/team /var/lib/rancher/k3s/agent/etc/containerd/config.toml'}
  - upgrade: {to: {image: 'rancher/k3s-upgrade:v1.21.2-k3s1'}, nodes: agents, method: suc}
  - expect:
      - components: {version: v1.21.2+k3s1}
      - healthy
