hopcheck: 1
name: causes
about: >-
  Hops that go wrong and are run again, restarts that fall between two samples, and the log of an earlier pod. Then a
  step fails, and an error of the harness follows.

cluster: {version: 1.32.3, agents: 1}

steps:
  # A unit that systemd refuses to stop fails the hop, and the hop then runs again though its node has the new files.
  - exec:
      nodes: agent-1
      run: |
        set -e
        mkdir /etc/systemd/system/kubelet.service.d
        printf '[Unit]\nRefuseManualStop=yes\n' >/etc/systemd/system/kubelet.service.d/refuse.conf
        systemctl daemon-reload
  - {upgrade: {to: 1.33.4, nodes: agent-1}, fails: may be requested by dependency only}
  - {stop: {unit: kubelet, nodes: agent-1}, fails: may be requested by dependency only}
  - exec: {nodes: agent-1, run: 'rm /etc/systemd/system/kubelet.service.d/refuse.conf && systemctl daemon-reload'}
  - upgrade: {to: 1.33.4, nodes: agent-1}
  - expect: {components: {nodes: agent-1, version: 1.33.4}}
    within: 0s

  # So does one that was interrupted. The kubelet's slow start leaves time for that.
  - exec:
      nodes: agent-1
      run: printf '[Service]\nExecStartPre=/bin/sleep 3\n' >/etc/systemd/system/kubelet.service.d/slow.conf
  - upgrade: {nodes: agent-1, config: {maxPods: 42}}
    faults: [{once: {unit: {name: kubelet, nodes: agent-1, match: none, state: active}}, interrupt: term}]
  - exec: {nodes: agent-1, run: rm /etc/systemd/system/kubelet.service.d/slow.conf}
  - upgrade: {nodes: agent-1, config: {maxPods: 42}}
  - expect: {object: {kind: Node, name: agent-1, fields: {status.capacity.pods: 42}}}

  # The follower is frozen, so that it cannot sample the unit while that is down.
  - exec: |
      set -e
      follower=$(pgrep -f 'hopcheck/[f]ollow.py')
      kill -STOP $follower
      systemctl restart kube-proxy
      kill -CONT $follower
    throughout: {unit: {name: kube-proxy, nodes: server-1, state: active, restarts: 0}}
    fails: it was started again
  - exec: systemctl daemon-reload && systemctl start kube-proxy
    throughout: {unit: {state: active, restarts: 0}}
  - power-off: agent-1
    for: 1s
    throughout: {unit: {name: kubelet, nodes: agent-1, state: active, restarts: 0}}
    fails: kubelet on agent-1

  # A kill lasts until its unit is back.
  - name: killed
    kill: kube-apiserver
  - exec: kubectl get --raw /readyz
  - expect: {unit: {name: kube-apiserver, state: active, restarts: 1, since: killed}}
    within: 0s
  - heal: all

  - apply: &first
      apiVersion: v1
      kind: Pod
      metadata: {name: db, labels: {edition: first}}
      spec: &spec
        restartPolicy: Never
        nodeName: agent-1
        containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [echo, accepting connections]}]
  - expect: {logs: {selector: edition=first, message: accepting connections}}
  - delete: {kind: Pod, name: db}
  - apply:
      <<: *first
      metadata: {name: db, labels: {edition: second}}
      spec:
        <<: *spec
        containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'echo no licence; exit 1']}]
  - expect: [logs: {selector: edition=second, message: no licence}, pods: {name: db, state: failed}]
  - {expect: {logs: {selector: edition=second, message: accepting connections}}, within: 0s, fails: no such line}

  - name: finding
    expect: {pods: {name: db, state: succeeded}}
    within: 0s
    continue: true

  # Without `env`, the engine cannot start a command. That is no failure of the command, which `may-fail` would excuse.
  - exec: mv /usr/bin/env /usr/bin/env.gone
  - {name: broken, exec: 'true', may-fail: {regex: '.'}}
