hopcheck: 1
name: questions
about: What is asked of the authorizer, of files, of etcd and of Services, and what is saved. Each passes and fails.

cluster:
  version: 1.33.4
  agents: 1
  prepare: ['echo $(node.ip) $(nodes.server-1.ip) >/etc/addresses']
  args: {kubelet: '--node-labels=address=$(node.ip)'}
  nodes: {agent-1: {hostname: worker.example}}

steps:
  - apply:
      - echo.yaml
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

  - {expect: {http: balanced}, within: 0s, fails: has no address in its status}
  # This cluster has no controller of either kind. kube-proxy serves the address for the Service, and so for the Ingress.
  - exec: >-
      kubectl patch service/balanced ingress/shop --subresource=status --type=merge
      -p '{"status": {"loadBalancer": {"ingress": [{"ip": "$(nodes.agent-1.ip)"}]}}}'
  - name: answers
    expect:
      - http: &http {service: inside, body: asked for}
      - http: {service: by-node, host: a.example.test, body: asked for a.example.test}
      - http: {service: balanced, body: asked for $(nodes.agent-1.ip)}
      - http: {ingress: shop, body: asked for shop.example.test}
      - http: {service: local, nodes: servers}
      - http: {service: inside, path: /nonesuch, status: 404}
      - http: {service: inside, path: /cgi-bin/slow, timeout: 5s}
  - {expect: {http: {<<: *http, service: nonesuch}}, within: 0s, fails: does not exist}
  - {expect: {http: {<<: *http, namespace: kube-system}}, within: 0s, fails: does not exist}
  - {expect: {http: {ingress: nonesuch}}, within: 0s, fails: does not exist}
  - {expect: {http: {<<: *http, via: node-port}}, within: 0s, fails: has no node port}
  - {expect: {http: {<<: *http, port: 81}}, within: 0s, fails: has no such TCP port}
  - {expect: {http: {<<: *http, path: /nonesuch}}, within: 0s, fails: HTTP 404}
  - {expect: {http: {service: inside, path: /cgi-bin/slow, timeout: 5s, tls: true}}, within: 0s, fails: no answer}
  - {expect: {http: {service: local, nodes: agents}}, within: 0s, fails: no answer}
  - {expect: {http: {service: inside, path: /cgi-bin/slow, timeout: 200ms}}, within: 0s, fails: it took over}
  - name: asked
    expect: {http: {ingress: shop, host: b.example.test, body: shop}}
    within: 0s
    fails: asked for b.example.test

  - exec: {run: 'kubectl get pod echo -o jsonpath={.metadata.uid}', save: uid}
  - exec: {pod: echo, run: [echo, 'it''s $(echo run); 1.30 ('], save: awkward}
  - exec: {run: echo nekot-devas-eht | rev, save: token}
  - exec:
      nodes: all
      run: echo $(saved.awkward) '$(saved.uid)' $(saved.token) && hostname -I
      output: ["it's $(echo run);", {regex: '^$(saved.awkward) $(saved.uid) '}, $(saved.token), $(node.ip)]
      absent: [HOPCHECK, {regex: 'saved\d'}]
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {text: $(saved.awkward)}}
  - expect:
      - object: {kind: Pod, name: echo, fields: {metadata.uid: $(saved.uid)}}
      - object: {kind: ConfigMap, name: kept, fields: {data.text: {contains: '$(echo run)'}}}
      - object: {kind: Node, name: worker.example, fields: {metadata.labels.address: $(nodes.agent-1.ip)}}
      - file: {path: /etc/addresses, content: $(node.ip) $(nodes.server-1.ip)}
  - {expect: {object: {kind: Node, fields: {metadata.uid: $(saved.uid)}}}, within: 0s, fails: metadata.uid is}
  - {expect: {file: {path: /etc/addresses, content: {regex: '(?m)$(node.ip)$'}}}, within: 0s, fails: on agent-1 does not}
  - {exec: {run: echo this, output: [this, that]}, fails: did not print}
  - {exec: {run: echo this; echo that, absent: [other, at]}, fails: "must not on server-1\nthat"}
  - {exec: {run: 'true', save: empty}, fails: nothing to save}
  - {exec: {nodes: all, run: hostname, save: host}, fails: neither is saved}

  - {exec: sleep 2, throughout: [http: *http]}
  - {exec: {pod: echo, run: rm /tmp/cgi-bin/index.cgi}, throughout: [http: *http], fails: HTTP 404}

  - {expect: {etcd: {members: 3}}, within: 0s, fails: 'has 1 voting member for 1 server: server-1'}
  - {expect: {etcd: {leader: false}}, within: 0s, fails: has the leader server-1}
  - {expect: etcd, for: 30s, faults: [{kill: {unit: etcd, nodes: server-1}, for: 5s}], fails: does not answer}
  - exec: [curl, -sf, '127.0.0.1:2379/v3/maintenance/alarm', -d, '{"action": "ACTIVATE", "alarm": "NOSPACE"}']
  - {expect: {etcd: {alarms: nospace}}}
  - {expect: etcd, within: 0s, fails: has the alarm NOSPACE}

  # This text is not stored, and `hopcheck judge` must give the live verdict all the same.
  - expect: {file: {path: /etc/token, content: {regex: '^bare'}}}
