hopcheck: 1
name: faults-and-probes
about: Each fault, probe and check over time, passing and failing, on one real cluster.

cluster: {version: 1.33.4, agents: 1}

throughout:
  since: quiet
  until: paused
  checks:
    - service: {name: web, max-outage: 0s, timeout: 5s}
    - pods: {selector: 'app=web', state: ready, unchanged: [uid, restarts]}

steps:
  - apply: ../../../scenarios/fixtures/web.yaml
  - exec: {nodes: all, run: 'echo one >/etc/marker'}
  - name: before
    expect: [healthy]

  - name: quiet
    exec: sleep 3
    throughout:
      - api: {max-outage: 0s}
      - dns: {max-outage: 0s}
      - writes
      - healthy
  - name: paused
    pause: kube-apiserver
    for: 3s
    throughout:
      - api: {min-outage: 2500ms}
  # A thawed server first works off its queue. One that was only out of reach is back at once.
  - exec: sleep 1
  - exec: |
      rule='INPUT -p tcp -d 127.0.0.1 --dport 6443 -j DROP'
      iptables -w -I $rule; sleep 3; iptables -w -D $rule; sleep 1
    throughout:
      - api: {min-outage: 2700ms, max-outage: 3300ms}
  - {expect: {api: {max-total-outage: 1s, since: paused}}, fails: 'the API: 2 outages'}
  - {exec: 'true', throughout: {api: {min-outage: 1s}}, fails: no outage}
  - {exec: 'true', throughout: {service: {name: nonesuch, max-outage: 1s}}, fails: does not exist}
  - exec: |
      sleep 2
      kubectl -n kube-system get configmaps --sort-by=.metadata.creationTimestamp -o name |
        grep hopcheck-write | tail -n 2 | xargs kubectl -n kube-system delete
    throughout: [writes]
    fails: lost of

  # No watch survives a restart of the API. A change that is made and undone meanwhile is seen all the same.
  - exec: |
      ctl="etcdctl --endpoints http://127.0.0.1:2379" key=/registry/minions/agent-1
      $ctl get $key --print-value-only | head -c -1 >/tmp/schedulable
      kubectl cordon agent-1 >/dev/null && $ctl get $key --print-value-only | head -c -1 >/tmp/cordoned
      kubectl uncordon agent-1
  - name: unseen-change
    exec: |
      ctl="etcdctl --endpoints http://127.0.0.1:2379" key=/registry/minions/agent-1
      systemctl stop kube-apiserver
      $ctl put $key </tmp/cordoned && $ctl put $key </tmp/schedulable
      systemctl start kube-apiserver
      until kubectl get --raw /readyz; do sleep 0.5; done
    throughout:
      - nodes: {schedulable: true}
      - service: {name: web, max-outage: 0s, timeout: 5s}
    fails: 'agent-1: ready, v1.33.4, cordoned'

  - exec: {nodes: agent-1, run: 'echo two >/etc/marker'}
  - expect:
      - file: {path: /etc/marker, nodes: server-1, unchanged: [content, mode, owner], since: before}
      - file: {path: /etc/nonesuch, exists: false}
      - object: {kind: Service, name: web, unchanged: [spec.clusterIP], since: before}
      - process: kubelet
  - {expect: {file: {path: /etc/marker, unchanged: content, since: before}}, within: 0s, fails: on agent-1 has another content}
  - {expect: {process: kube-apiserver}, within: 0s, fails: agent-1 runs no kube-apiserver}
  - {expect: {object: {kind: Service, name: web, unchanged: spec.clusterIp, since: before}}, fails: had spec.clusterIp}
  - patch: {kind: Service, name: web, merge: {spec: {sessionAffinity: ClientIP}}}
  - expect: {object: {kind: Service, name: web, unchanged: spec.sessionAffinity, since: before}}
    within: 0s
    fails: was None, and is ClientIP
  - patch: {kind: Service, name: web, merge: {spec: {sessionAffinity: None, sessionAffinityConfig: null}}}

  - name: killed
    kill: {unit: kube-proxy, nodes: agent-1}
  - expect: {unit: {name: kube-proxy, nodes: agent-1, state: active, restarts: 1, since: killed}}
  - exec: sleep 600
    faults: [{once: {process: {name: sleep, nodes: server-1}}, kill: kube-scheduler, for: 1s}]
    within: 4s
    fails: had not ended

  - partition: agent-1
    for: 4s
    throughout:
      - service: {name: web, max-total-outage: 1s}
      - dns: {max-outage: 1s}
    fails: {regex: '(?s)Service default/web: \d+ outage.*cluster DNS: \d+ outage'}

  # Only the pod network is broken, which no object shows.
  - exec: iptables -w -I INPUT -p udp --dport 8472 -j DROP
  - {expect: [canary], within: 12s, fails: cannot be reached from the one on}
  - exec: iptables -w -D INPUT -p udp --dport 8472 -j DROP

  - name: off
    power-off: agent-1
  - {expect: [canary], within: 3s, fails: the new pod on agent-1 has not started}
  - heal: all
  - {heal: all, fails: no fault to undo}
  - name: rebooted
    reboot: server-1
    throughout:
      - api: {min-outage: 1s}
  - expect:
      - healthy
      - logs: {unit: kubelet, nodes: server-1, message: Started kubelet.service, count: 1, since: rebooted}
      - logs: {unit: kubelet, absent: 'panic:', since: before}
  - {expect: {pods: {selector: 'app=web', unchanged: restarts, since: before}}, fails: 'restarts was 0, and is 1'}

  - apply: workloads.yaml
  - expect: [jobs: {name: doomed, state: failed}, pods: {name: crasher, restarts: {min: 2}}]
  - {expect: [healthy], within: 0s, fails: {regex: '(?s)Job default/doomed has failed.*crasher is in a crash loop'}}
