hopcheck: 1
name: steps-and-checks
about: Each step and each kind of check, passing and failing, on one real cluster.

cluster:
  version: 1.32.3
  agents: 1
  nodes: {agent-1: {hostname: worker.example, labels: {pool: blue}, memory: 2Gi}}

steps:
  - apply:
      - ../../../scenarios/fixtures/web.yaml
      - workloads.yaml
      - {apiVersion: v1, kind: Secret, metadata: {name: planted}, stringData: {password: $(env.PLANTED_PASSWORD)}}
  - expect:
      - pods: {selector: 'app=web', count: {min: 2}, state: ready, image: busybox}
      - pods: {name: init-stuck, state: pending, waiting: CreateContainerConfigError}
      - pods: {name: crasher, restarts: {min: 1}}
      - pods: {match: any, state: not-ready}
      - pods: {selector: 'app=web', match: none, state: failed}
      - jobs: {name: doomed, state: failed, failures: 1}
      - nodes: {selector: 'pool=blue', nodes: agent-1, name: worker.example, count: 1}
      - events: {kind: Pod, name: init-stuck, type: warning, message: {regex: 'secret .* not found'}}
      - logs: {name: crasher, message: last words, count: {min: 2}}
      - logs: {name: leaker, message: 'the password is $(env.PLANTED_PASSWORD)'}
      - object: {kind: deploy, name: web, condition: Available, fields: {spec.replicas: 2, spec.paused: null}}
      - unit: {state: active, restarts: 0}
      - components: {version: 1.32.3}
      - can: {service-account: default, verb: [get, list], resource: secrets, allowed: false}
      - can: {service-account: kube-system/coredns, verb: list, resource: services, namespace: '*'}
    for: 1s

  # Each kind of check fails when it should, and says what it saw.
  - {expect: {pods: {selector: 'app=nothing'}}, within: 0s, fails: no pod is selected}
  - {expect: {pods: {selector: 'app=nothing', match: none, state: failed}}, within: 0s, fails: no pod is selected}
  - {expect: {pods: {selector: 'app=web', count: 3}}, within: 0s, fails: 2 pods selected}
  - {expect: {pods: {name: init-stuck, state: ready}}, within: 0s, fails: 'waiting: CreateContainerConfigError'}
  - {expect: {pods: {name: crasher, restarts: 0}}, within: 0s, fails: restart}
  - {expect: {jobs: {name: doomed, state: complete}}, within: 0s, fails: 'doomed: failed'}
  - {expect: {nodes: {version: 1.33.4}}, within: 0s, fails: 'ready, v1.32.3'}
  - {expect: {events: {reason: Nonesuch}}, within: 0s, fails: no such event}
  - {expect: {events: {reason: BackoffLimitExceeded, absent: true}}, fails: Job doomed}
  - {expect: {events: {selector: 'app=nothing', absent: true}}, within: 0s, fails: no object is selected}
  - {expect: {logs: {name: crasher, absent: last words}}, fails: 'default/crasher/main: last words'}
  - {expect: {logs: {unit: kubelet, message: nonesuch}}, within: 0s, fails: no such line}
  - {expect: {logs: {unit: kubelt, absent: panic}}, within: 0s, fails: no log of a unit kubelt}
  - {expect: {logs: {name: init-stuck, absent: panic}}, within: 0s, fails: no container of the selected pods has a log}
  - {expect: {object: {kind: Service, name: web, fields: {'spec.ports[0].port': 81}}}, within: 0s, fails: port is 80}
  - {expect: {object: {kind: Nonesuch, count: 0}}, within: 0s, fails: no matches for kind}
  - {expect: {unit: {name: kubelet, state: inactive}}, within: 0s, fails: active (running)}
  - {expect: {components: {name: kube-proxy, version: 1.33.4}}, within: 0s, fails: runs v1.32.3}
  - {expect: {can: {service-account: default, verb: get, resource: pods}}, within: 0s, fails: may not get pods}
  - {expect: {can: {service-account: defualt, verb: get, resource: pods, allowed: false}}, within: 0s, fails: no service account}
  - {expect: {plan: {state: complete}}, within: 0s, fails: no matches for kind}
  - {expect: {release: {name: app}}, within: 0s, fails: no release is selected}

  # `for` sees a change that is undone within moments.
  - exec: >-
      systemd-run sh -c 'export KUBECONFIG=/root/.kube/config; sleep 1; kubectl cordon server-1; kubectl uncordon server-1'
  - {expect: {nodes: {schedulable: true}}, for: 60s, fails: it held for only}

  - exec: {nodes: all, run: [hostname], output: {regex: '^(server-1|worker.example)$'}}
  - exec: {run: [echo, '$(id); `id`'], output: '$(id); `id`'}
  - exec: {selector: 'app=web', run: 'exit 3', exit: 3}
  - {exec: {selector: 'app=web', run: 'echo oops; exit 3'}, fails: {regex: 'exited 3 in default/web.*\noops'}}
  - {exec: {run: echo this, output: that}, fails: did not print}
  - {exec: sleep 617, within: 1s, fails: had not ended}
  - exec: '! pgrep -fx "sleep 617"'
  # An isolated node has no name server to ask.
  - exec: {run: getent hosts outside.example.test, exit: 2}

  # `apply` makes one pass, and goes on after an error.
  - apply:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: early, namespace: later}}
      - {apiVersion: v1, kind: Namespace, metadata: {name: later}}
    fails: namespaces "later" not found
  - patch: {kind: Namespace, name: later, json: [{op: add, path: /metadata/labels/patched, value: 'yes'}]}
  - {patch: {kind: Pod, selector: 'app=nothing', merge: {}}, fails: no Pod matches}
  - delete: {kind: Pod, name: crasher}
  - expect:
      - object: {kind: Namespace, selector: 'patched=yes', count: 1}
      - object: {kind: ConfigMap, namespace: later, name: early, count: 0}
      - pods: {name: crasher, count: 0}
      - logs: {name: crasher, message: last words}

  # A budget blocks a drain.
  - apply:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}
  - {upgrade: {to: 1.33.4, nodes: agent-1, drain: true}, within: 3s, fails: disruption budget}

  # A node whose unit still starts the old kubelet fails the hop, although the new one is on its disk.
  - exec:
      nodes: agent-1
      run: |
        cp /usr/local/bin/kubelet /opt/kubelet && mkdir /etc/systemd/system/kubelet.service.d
        printf '[Service]\nBindReadOnlyPaths=/opt/kubelet:/usr/local/bin/kubelet\n' >/etc/systemd/system/kubelet.service.d/old.conf
  - {upgrade: {to: 1.33.4, nodes: agent-1}, within: 12s, fails: 'agent-1 still runs v1.32.3, not v1.33.4'}

  # With the API down, units and their logs are still seen.
  - name: bad-flag
    upgrade: {nodes: server-1, args: {kube-apiserver: [--no-such-flag]}}
    fails: kube-apiserver on server-1 was in a crash loop
  - expect:
      - unit: {name: kube-apiserver, state: crash-loop}
      - logs: {unit: kube-apiserver, message: 'unknown flag: --no-such-flag', since: bad-flag}
  - name: flag-removed
    upgrade: {nodes: server-1, args: {kube-apiserver: null}, config: {maxPods: 42}}
  - restart: {unit: kube-scheduler}
  - expect:
      - object: {kind: Node, name: server-1, fields: {status.capacity.pods: 42}}
      - logs: {unit: kube-apiserver, absent: 'Error: unknown flag', since: after}
    name: after
