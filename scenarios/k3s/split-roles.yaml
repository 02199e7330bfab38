hopcheck: 1
name: k3s-split-roles
about: A server with only etcd is upgraded, then one with only the control plane, and then an agent.
vars:
  from: v1.35
  target: v1.36
  disable: []
matrix:
  method: [in-place, suc]

cluster:
  distro: k3s
  version: $(vars.from)
  servers: 2
  agents: 1
  config: {disable: $(vars.disable)}
  nodes:
    server-1: {roles: [etcd]}
    server-2: {roles: [control-plane]}

# There is no Service in `default`. Before k3s-io/k3s#3941, a server with only etcd took its pods for the API.
steps:
  - name: hop
    upgrade: {to: $(vars.target), method: $(matrix.method)}
    throughout:
      - api: {max-outage: 3m}
      - dns: {max-outage: 3m}
      - writes
  - expect:
      - nodes: {count: 3, state: ready, version: $(vars.target)}
      - components: {version: $(vars.target)}
      - healthy
    within: 5m
