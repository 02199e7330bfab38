hopcheck: 1
name: questions
about: What is asked of the authorizer, of files, of etcd and of Services, and what is saved. Each passes and fails.

cluster:
  version: 1.33.4
  agents: 1
  nodes: {agent-1: {hostname: worker.example}}

steps:
  - apply:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: {name: reader}
        rules: [{apiGroups: [''], resources: [services], verbs: [get]}]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: reader}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
        subjects: [{kind: User, name: alice}, {kind: Group, name: readers}]
  - exec:
      nodes: all
      run: |
        set -e
        printf 'host=%s\nmode=new\n' "$(hostname)" >/etc/settings
        printf 'user: app\npassword: %s\n' "$(echo dev-sa-doof | rev)" >/etc/login.yaml
        echo terces-erab | rev >/etc/token

  - name: holds
    expect:
      - can: &user {user: alice, verb: get, resource: services}
      - can: &group {user: bob, groups: [readers], verb: get, resource: services}
      - can: {user: bob, groups: 'system:authenticated', verb: get, resource: services, allowed: false}
      - can: &node {node: agent-1, verb: get, resource: nodes, name: worker.example}
      - file: {path: /etc/settings, content: [host=, {regex: '(?m)^mode=new$'}], absent: mode=old}
      - etcd: {members: 1, leader: server-1, alarms: none}
  - {expect: {can: {<<: *user, user: bob}}, within: 0s, fails: 'the user bob may not get services in default: no rule'}
  - {expect: {can: {<<: *user, user: alcie, allowed: false}}, within: 0s, fails: no binding has named the user}
  - {expect: {can: {<<: *group, groups: [writers]}}, within: 0s, fails: the user bob (in writers) may not}
  - {expect: {can: {<<: *group, groups: [raeders], allowed: false}}, within: 0s, fails: no binding has named the group}
  - {expect: {can: {<<: *node, node: server-1}}, within: 0s, fails: 'system:node:server-1 may not get nodes'}
  - {expect: {can: {node: agent-1, verb: list, resource: nodes}}, within: 0s, fails: cannot read all nodes}

  - {expect: {file: {path: /etc/settings, content: server-1}}, within: 0s, fails: 'on agent-1 does not match `content`'}
  - {expect: {file: {path: /etc/settings, absent: mode=}}, within: 0s, fails: 'must be absent: mode=new'}
  # The test looks for these two files' secrets in all that is stored.
  - {expect: {file: {path: /etc/login.yaml, content: nonesuch}}, within: 0s, fails: does not match}
  - {expect: {file: {path: /etc/token, content: nonesuch}}, within: 0s, fails: is not shown}

  - {expect: {etcd: {members: 3}}, within: 0s, fails: 'has 1 voting member for 1 server: server-1'}
  - {expect: {etcd: {leader: false}}, within: 0s, fails: has the leader server-1}
  - {expect: etcd, for: 30s, faults: [{kill: {unit: etcd, nodes: server-1}, for: 5s}], fails: does not answer}
  - exec: [curl, -sf, '127.0.0.1:2379/v3/maintenance/alarm', -d, '{"action": "ACTIVATE", "alarm": "NOSPACE"}']
  - {expect: {etcd: {alarms: nospace}}}
  - {expect: etcd, within: 0s, fails: has the alarm NOSPACE}
