hopcheck: 1
name: kept
about: Its steps are taken by several runs on one cluster, each of which needs what the one before has left.

cluster: {version: 1.32.3}

steps:
  - exec: {run: echo nekot-tpek-eht | rev, save: token}
  - name: saved
    snapshot: old
  - name: hop
    upgrade: {to: 1.33.4, args: {kubelet: --max-pods=77}}
  - name: after
    exec: {run: test $(saved.token) = "$(echo nekot-tpek-eht | rev)"}
  - name: versions
    expect:
      - nodes: {state: ready, version: 1.33.4}
      - object: {kind: Node, name: server-1, fields: {status.capacity.pods: 77}}
    within: 10s
