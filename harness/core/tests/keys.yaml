# For src/check/key_tests.rs. Each check `holds` at its moment, and fails with any one of the keys under `but`.

- history: steps-and-checks
  after: 2
  holds: {pods: {selector: app=web, state: running}}
  but: {name: crasher, selector: app=wbe, namespace: kube-system, count: 3, match: none, terminating: true, state: succeeded,
        waiting: ErrImagePull, restarts: 1, image: nginx}
- {history: steps-and-checks, after: 2, holds: {pods: {name: init-stuck, nodes: servers, state: not-ready}}, but: {nodes: agents, state: ready}}
- {history: steps-and-checks, after: 2, holds: {pods: {name: init-stuck, state: pending}}, but: {state: running}}
- {history: steps-and-checks, after: 2, holds: {pods: {name: init-stuck}}, but: {image: busybox, state: failed}}
- {history: steps-and-checks, after: 2, holds: {pods: {name: init-stuck, image: busybox, waiting: ConfigError}}, but: {waiting: BackOff}}
- {history: steps-and-checks, after: 2, holds: {pods: {selector: job-name=doomed, state: failed}}, but: {state: pending}}
- {history: quickstart, holds: {pods: {selector: app=web, state: ready}}, but: {state: not-ready}}
- {history: quickstart, holds: {pods: {name: nonesuch, count: 0}}, but: {namespace: nonesuch, name: 'web-*'}}
- {history: faults-and-probes, holds: {pods: {selector: app=web, unchanged: [uid, image, node], since: before}}, but: {unchanged: restarts}}
- history: healthy-trial
  after: after-dns-at-zero
  holds: {pods: {namespace: kube-system, selector: k8s-app=kube-dns, unchanged: containers, since: after-dns-at-zero}}
  but: {since: healthy}
- {history: faults-and-probes, after: paused, holds: {pods: {selector: app=web, unchanged: [ip, restarts], before: quiet}}, but: {before: rebooted}}

- history: steps-and-checks
  after: 2
  holds: {jobs: {name: doomed, state: failed}}
  but: {name: nonesuch, selector: a=b, namespace: kube-system, count: 2, match: none, terminating: true, state: active, failures: 0}
- {history: k3s-suc, holds: {jobs: {namespace: '*', selector: upgrade.cattle.io/node=agent-1, nodes: agents, state: complete}}, but: {nodes: servers}}

- history: quickstart
  holds: {nodes: {selector: kubernetes.io/hostname=agent-1, state: ready}}
  but: {name: server-1, selector: a=b, nodes: servers, count: 2, match: none, terminating: true, state: not-ready,
        version: 1.32.3, schedulable: false}

- history: quickstart
  holds: {object: {kind: Deployment, name: web, condition: Available}}
  but: {kind: Job, name: wbe, selector: a=b, namespace: kube-system, nodes: servers, count: 2, match: none, terminating: true,
        condition: ReplicaFailure, fields: {spec.replicas: 3}}
- {history: quickstart, holds: {object: {kind: Deployment, name: web, match: none, condition: ReplicaFailure}}, but: {condition: Ready}}
- {history: steps-and-checks, after: 2, holds: {object: {kind: deploy, name: web, fields: {spec.paused: null}}}, but: {fields: {spec.pasued: null}}}
- history: steps-and-checks
  after: 2
  holds: {object: {kind: deploy, name: web, fields: {"spec.template.spec.containers[?@.name=='a@.b'].image": null}}}
  but: {fields: {"spec.template.spec.containers[?@.nmae=='web'].image": null}}
- {history: quickstart, holds: {object: {kind: Deployment, name: nonesuch, count: 0}}, but: {nodes: servers}}
- {history: quickstart, holds: {object: {kind: Node, unchanged: metadata.uid}}, but: {unchanged: status.nodeInfo.kubeletVersion}}
- {history: faults-and-probes, holds: {object: {kind: Node, unchanged: status.nodeInfo.bootID, since: rebooted}}, but: {unchanged: spec.nonesuch}}
- history: healthy-trial
  after: after-dns-at-zero
  holds: {object: {kind: Deployment, namespace: kube-system, name: coredns, unchanged: metadata.generation, since: after-dns-at-zero}}
  but: {since: healthy}
- {history: quickstart, holds: {object: {kind: Node, unchanged: status.nodeInfo.kubeletVersion, since: hop}}, but: {before: hop}}

- history: quickstart
  holds: {events: {reason: Completed}}
  but: {kind: Pod, name: web, selector: app=web, namespace: kube-system, nodes: agents, type: warning, reason: Nonesuch,
        message: nonesuch, absent: true, count: 2}
- {history: quickstart, holds: {events: {selector: app=web, reason: Started}}, but: {since: hop}}
- {history: quickstart, holds: {events: {reason: Nonesuch, absent: true}}, but: {namespace: nonesuch, name: nonesuch, selector: a=b}}

- history: quickstart
  holds: {logs: {selector: app=web, message: serving}}
  but: {name: nonesuch, selector: a=b, namespace: kube-system, container: side, message: nonesuch, absent: true, count: 3, since: hop}
- {history: quickstart, holds: {logs: {unit: kube-apiserver, message: v1.33.4}}, but: {unit: containerd, nodes: agents}}

- history: quickstart
  holds: {unit: {name: kube-apiserver, state: active}}
  but: {name: nonesuch, nodes: agents, match: none, state: failed, restarts: 1}
- {history: faults-and-probes, holds: {unit: {name: kube-proxy, nodes: agent-1, restarts: 0, since: rebooted}}, but: {since: killed}}

- {history: steps-and-checks, after: 2, holds: {components: {name: kube-apiserver, version: 1.32.3}}, but: {name: nonesuch, version: 1.33.4, nodes: agents}}

- history: k3s-suc
  holds: {plan: {name: hopcheck-server, state: complete}}
  but: {name: nonesuch, selector: a=b, namespace: default, nodes: servers, count: 2, match: none, terminating: true, state: idle,
        version: v1.20.8+k3s1}

- history: stuck-hook
  after: install
  holds: {release: {name: app, state: deployed}}
  but: {name: nonesuch, namespace: kube-system, count: 2, match: none, state: pending, revision: 2, version: 9.9.9}
- {history: stuck-hook, holds: {release: {name: nonesuch, count: 0}}, but: {namespace: nonesuch}}

- history: selinux-reboot
  holds: {avc: {source: container_t, since: rotation}}
  but: {source: spc_t, target: var_t, class: socket, permission: mount, command: cat, name: nonesuch, pod: default/, nodes: agents,
        absent: true, count: 1, allow: {target: etc_t}}
- {history: selinux-reboot, holds: {avc: {source: container_t, count: 3}}, but: {since: reboot}}

- history: keys
  holds: {can: {service-account: default/reader, verb: get, resource: services, name: web}}
  but: {service-account: default/default, verb: delete, resource: pods, name: dead, namespace: other, allowed: false}

- {history: questions, holds: {can: {user: alice, verb: get, resource: services}}, but: {user: bob}}
- {history: questions, holds: {can: {user: bob, groups: readers, verb: get, resource: services}}, but: {groups: writers}}
- {history: questions, holds: {can: {node: agent-1, verb: get, resource: nodes, name: worker.example}}, but: {node: server-1}}

- {history: questions, holds: {file: {path: /etc/settings, content: host=}}, but: {content: [host=, server-1], absent: [nonesuch, mode=]}}

- {history: questions, after: holds, holds: {etcd: {}}, but: {nodes: agents, members: 3, leader: false, alarms: nospace}}
- {history: questions, holds: {etcd: {alarms: nospace, leader: server-1}}, but: {alarms: none, leader: agent-1}}

# A check with other keys is another request, so the scenario has made each of these.
- history: questions
  after: asked
  holds: {http: {service: inside, body: asked for}}
  but: {service: nonesuch, namespace: kube-system, via: node-port, port: 81, path: /nonesuch, status: 404, body: [asked, bye],
        absent: asked}
- {history: questions, after: asked, holds: {http: {ingress: shop}}, but: {ingress: nonesuch}}
- {history: questions, after: asked, holds: {http: {ingress: shop, body: shop}}, but: {host: b.example.test}}
- {history: questions, after: asked, holds: {http: {service: inside, path: /cgi-bin/slow, timeout: 5s}}, but: {timeout: 200ms, tls: true}}
- {history: questions, after: asked, holds: {http: {service: local, nodes: servers}}, but: {nodes: agents}}

- {history: keys, holds: {object: {kind: Deployment, api-version: apps/v1, namespace: kube-system}}, but: {api-version: apps/v1beta1}}

- {history: keys, holds: {file: {path: /etc/marker}}, but: {path: /etc/nonesuch, nodes: agents, exists: false, label: etc_t}}
- {history: keys, holds: {file: {path: /etc/marker, unchanged: mode, before: trouble}}, but: {unchanged: content}}
- {history: keys, holds: {file: {path: /etc/marker, unchanged: content, before: calm}}, but: {before: trouble}}
- {history: faults-and-probes, holds: {file: {path: /etc/marker, unchanged: content, since: killed}}, but: {since: before}}

- {history: keys, holds: {process: {name: kubelet}}, but: {name: nonesuch, nodes: agents, domain: container_t}}

- history: keys
  holds: {webhook: {name: guard, operation: create, resource: configmaps}}
  but: {name: other, calls: 2, operation: delete, resource: pods, since: calm}

- {history: keys, holds: {writes: {since: calm}}, but: {since: trouble}}

# `service` and `dns` share these keys, and their code, with `api`.
- history: keys
  holds: {api: {connections: reused, max-outage: 0s, timeout: 2500ms, since: trouble}}
  but: {connections: new, timeout: 300ms, min-outage: 1s, nodes: server-2}
- {history: keys, holds: {api: {max-outage: 1m, timeout: 2500ms, since: trouble}}, but: {max-outage: 1s, max-total-outage: 1s}}
- {history: keys, holds: {api: {max-outage: 0s, timeout: 2500ms, since: calm}}, but: {since: trouble}}
- history: keys
  holds: {service: {name: web, max-outage: 500ms, since: calm}}
  but: {name: dead, namespace: other, port: 81, path: /cgi-bin/broken, nodes: agents}
- {history: keys, holds: {service: {name: web, max-outage: 500ms, since: calm, path: /cgi-bin/broken, tcp: true}}, but: {tcp: false}}
- {history: keys, holds: {dns: {max-outage: 500ms, since: calm}}, but: {name: nonesuch.default.svc.cluster.local, nodes: agents}}
