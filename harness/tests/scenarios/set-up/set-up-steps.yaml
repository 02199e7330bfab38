hopcheck: 1
name: set-up-steps
about: The steps and the keys that set a cluster up, passing and failing, on one real cluster.

cluster:
  version: 1.33.4
  agents: 1
  addons: [storage]
  nodes:
    agent-1: {images: 'hopcheck.local/busybox:own', taints: ['pool=blue:NoSchedule', 'example.test/slow:PreferNoSchedule']}

steps:
  # The volume is bound while the next steps run.
  - apply: ../../../../scenarios/fixtures/volume.yaml

  - put: {path: ['/etc/new folder/$HOME; `id`', /run/put/a], content: "$HOME `id` 'x'\n", mode: 0640, nodes: agents}
  - exec:
      nodes: agents
      run: [sh, -ec, 'stat -c %a "$0" "$1"; cat "$0" "$1"', '/etc/new folder/$HOME; `id`', /run/put/a]
      output: "640\n640\n$HOME `id` 'x'\n$HOME `id` 'x'"
  - expect: {file: {path: /run/put/a, nodes: servers, exists: false}}
  - put: {path: /opt/files, file: files}
  - exec: {nodes: all, run: /opt/files/greet && stat -c %a /opt/files/inner/note, output: "hello\n644"}
  - put: {path: /etc/hostname, content: "agent-1\n", nodes: agent-1}
  - {put: {path: /opt/files/inner, content: x}, fails: cannot overwrite directory}

  - exec: {nodes: agents, run: &images ctr -n k8s.io images list --quiet, output: 'busybox:own'}
  - {exec: {nodes: servers, run: *images, output: 'busybox:own'}, fails: did not print}
  - {upgrade: {nodes: agents, images: not-an-image.tar}, fails: '`import-images` failed on agent-1'}
  - upgrade: {nodes: agents, images: 'hopcheck.local/busybox:2'}
  - apply:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: new}
      spec:
        selector: {matchLabels: {app: new}}
        template:
          metadata: {labels: {app: new}}
          spec:
            terminationGracePeriodSeconds: 0
            tolerations: [{operator: Exists}]
            containers: [{name: main, image: 'hopcheck.local/busybox:2', imagePullPolicy: Never, command: [sleep, '9999']}]
  - expect:
      - pods: {selector: app=new, nodes: agent-1, state: running, image: 'busybox:2'}
      - pods: {selector: app=new, nodes: server-1, waiting: ErrImageNeverPull}

  - exec:
      selector: app=new
      nodes: agent-1
      run: 'echo served >/tmp/index.html && httpd -p 8080 -h /tmp && wget -qT 30 -O- http://127.0.0.1:8080'
      output: served
  # This listener takes the connection, and never answers.
  - exec:
      selector: app=new
      nodes: agent-1
      run: 'nc -ll -p 8081 -e sleep 60 >/dev/null 2>&1 & until netstat -ltn | grep -q 8081; do :; done; wget -T 1 http://127.0.0.1:8081'
      exit: 1
      output: download timed out

  - exec: {pod: volume-0, run: echo kept >/data/note, retry: true}
  - delete: {kind: Pod, name: volume-0}

  - webhook: &hook {name: rules, resources: configmaps, selector: guarded, behaviour: untrusted}
  - apply: &guarded {apiVersion: v1, kind: ConfigMap, metadata: {name: guarded, labels: {guarded: 'yes'}}}
    fails: certificate signed by unknown authority
  - webhook: {<<: *hook, behaviour: expired}
  - {apply: *guarded, fails: certificate has expired}
  - webhook: {<<: *hook, behaviour: allow}
  - apply: *guarded

  - exec: {nodes: all, run: helm version, output: v3.19.0}
  - helm: {release: app, chart: ../chart}
  - exec: {run: helm list --short, output: app}
  - {helm: {release: app, uninstall: true, args: [--dry-run]}, fails: Helm still lists the release app}
  - helm: {release: app, uninstall: true}
  - expect: {object: {kind: ConfigMap, name: app, count: 0}}
  - {helm: {release: app, uninstall: true}, fails: 'release: not found'}

  - apply: sleepers.yaml
  - patch: {kind: ReplicaSet, name: sleepers, subresource: scale, merge: {spec: {replicas: 2}}}
  - patch: {kind: Node, name: agent-1, subresource: status, json: [{op: add, path: /status/capacity/example.test~1dongle, value: '4'}]}
  - expect:
      - pods: {selector: app=sleeper, count: 2, state: running}
      - object: {kind: Node, name: agent-1, fields: {"status.capacity['example.test/dongle']": 4}}
  - patch: {kind: ReplicaSet, name: sleepers, subresource: status, merge: {spec: {replicas: 3}}}
    fails: ignored the change of spec.replicas
  - {patch: {kind: ConfigMap, name: sleepers, subresource: scale, merge: {}}, fails: has no subresource scale}
  - {expect: {pods: {selector: app=sleeper, nodes: server-1, count: 2}}, within: 0s}

  - delete: {kind: ReplicaSet, name: sleepers, cascade: orphan}
  - expect: {object: {kind: Pod, selector: app=sleeper, count: 2, fields: {metadata.ownerReferences: null}}}
  - {delete: sleepers.yaml, fails: no ReplicaSet matches sleepers}
  - {expect: {object: {kind: ConfigMap, name: sleepers, count: 0}}, within: 0s}
  - apply: sleepers.yaml
  - expect: {object: {kind: Pod, selector: app=sleeper, count: 1, fields: {'metadata.ownerReferences[0].name': sleepers}}}
  - delete: {manifests: sleepers.yaml, cascade: foreground}
  - {expect: {pods: {selector: app=sleeper, count: 0}}, within: 0s}

  - use: as-kubectl-applies.yaml

  - apply: kustomize/overlay
  - {expect: {object: {kind: ConfigMap, selector: made-by=kustomize, count: 1, fields: {data.colour: blue}}}, within: 0s}
  - delete: kustomize/overlay
  - {expect: {object: {kind: ConfigMap, selector: made-by=kustomize, count: 0}}, within: 0s}
  - {apply: kustomize/broken, fails: already registered id}

  - exec: {pod: volume-0, run: cat /data/note, output: kept, retry: true}
  - delete: {manifests: ../../../../scenarios/fixtures/volume.yaml, cascade: foreground}
  - delete: {kind: PersistentVolumeClaim, name: data-volume-0}
  - apply:
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: shared, annotations: {volume.kubernetes.io/selected-node: agent-1}}
        spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Mi}}}
  - expect:
      - object: {kind: PersistentVolume, count: 0}
      - events: {kind: PersistentVolumeClaim, name: shared, reason: ProvisioningFailed, message: does not support ReadWriteMany}
  - exec: {nodes: all, run: rmdir /var/lib/hopcheck/volumes/*, exit: 1, output: No such file}

  - {uncordon: all, fails: none of these nodes was cordoned}
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata: {name: kept, labels: {app: kept}}
        spec:
          nodeName: agent-1
          terminationGracePeriodSeconds: 0
          containers: [{name: main, image: 'hopcheck.local/busybox:own', command: [sleep, '9999']}]
      - &budget
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: kept}
        spec: {minAvailable: 1, selector: {matchLabels: {app: kept}}}
  - expect: {pods: {name: kept, state: running}}
  - {drain: agent-1, within: 5s, fails: disruption budget}
  - delete: [*budget]
  - drain: agent-1
  - expect: [pods: {name: kept, count: 0}, nodes: {nodes: agent-1, schedulable: false}]
    within: 0s
  - uncordon: all
  - {expect: {nodes: {schedulable: true}}, within: 0s}

  - local: {run: [python3, ask-api.py, /api/v1/nodes/agent-1], output: '"name":"agent-1"'}
  - local: {run: cat "$KUBECONFIG", output: 'https://127.0.0.1:'}
  - local: {run: [echo, '$HOME; `id`'], output: '$HOME; `id`'}
  - {local: echo oops >&2; exit 3, fails: "exited 3 on the host, not 0\noops"}
  - {local: {run: echo this, output: that}, fails: did not print}
  - {local: echo printed $((6 * 7)) before its deadline; sleep 60, within: 1s, fails: had not ended}
