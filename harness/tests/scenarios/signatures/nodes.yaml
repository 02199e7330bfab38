hopcheck: 1
name: signatures-of-nodes
about: >-
  A node and its etcd are broken, each time for one reason. Every step with a name fails, and its cause must be the
  signature of that name. The host must have cgroup v1.
cluster: {version: 1.33.4, agents: 1, args: {kube-scheduler: [--leader-elect=true, --leader-elect-renew-deadline=3s]}}
vars:
  etcdctl: etcdctl --endpoints http://127.0.0.1:2379

steps:
  - apply:
      - ../../../../scenarios/fixtures/web.yaml
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}
  - expect: {pods: {selector: app=web, count: 2, state: ready}}
  - {name: disruption-budget, drain: agent-1, <<: &fails {fails: {regex: .}}}
  - uncordon: agent-1

  - exec: {nodes: agent-1, run: mv /usr/lib/cni/ptp /root}
  - apply: &pod
      apiVersion: v1
      kind: Pod
      metadata: {name: first}
      spec: {nodeName: agent-1, containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]}
  - expect: {events: {name: first, reason: FailedCreatePodSandBox}}
  - {name: cni-plugin-missing, expect: {pods: {name: first, state: ready}}, within: 0s, <<: *fails}
  - exec:
      nodes: agent-1
      run: |
        set -e
        for last in $(seq 2 254); do echo stale >>/var/lib/cni/networks/hopcheck/10.42.2.$last; done
        mv /root/ptp /usr/lib/cni
  - apply: {<<: *pod, metadata: {name: second}}
  - expect: {events: {name: second, reason: FailedCreatePodSandBox}}
  - {name: pod-addresses-used-up, expect: {pods: {name: second, state: ready}}, within: 0s, <<: *fails}

  - {name: cgroup-v1-refused, upgrade: {nodes: agent-1, config: {failCgroupV1: true}}, <<: *fails}
  - name: kubelet-state-unreadable
    upgrade: {nodes: agent-1, config: {failCgroupV1: false, cpuManagerPolicy: static, reservedSystemCPUs: '0'}}
    <<: *fails
  - upgrade: {nodes: agent-1, config: {cpuManagerPolicy: null, reservedSystemCPUs: null}}

  - power-off: agent-1
  - {name: fault-stands, expect: healthy, within: 0s, <<: *fails}
  - heal: all

  - exec: $(vars.etcdctl) member add second --learner --peer-urls https://127.0.0.1:2381
  - {name: etcd-learners, exec: '$(vars.etcdctl) member add third --learner --peer-urls https://127.0.0.1:2382', <<: *fails}
  - name: lease-lost
    pause: etcd
    for: 10s
    throughout: {unit: {name: kube-scheduler, restarts: 0}}
    <<: *fails
  - {name: etcd-quota, upgrade: {nodes: server-1, args: {etcd: --quota-backend-bytes=200000}}, within: 25s, <<: *fails}
  - stop: {unit: etcd, nodes: server-1}
  - exec: dd if=/dev/zero of=/var/lib/etcd/member/snap/db bs=8k count=1 conv=notrunc
  - {name: etcd-data-damaged, start: {unit: etcd, nodes: server-1}, <<: *fails}
