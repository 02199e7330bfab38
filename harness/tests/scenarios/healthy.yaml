hopcheck: 1
name: healthy
about: >-
  What is routine passes `healthy`, `except` excuses only what it names, and no `expect` goes by old pods.
  ci/healthy-trial has the many ways in which `healthy` fails.

cluster: {version: 1.33.4}

throughout: {since: standing, until: scheduler-is-back, checks: [canary]}

steps:
  - apply:
      - ../../../scenarios/fixtures/web.yaml
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: unused}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  - webhook: {name: open, resources: configmaps, behaviour: down, failure-policy: ignore, timeout: 1s}
  - expect: [healthy]
  - name: routine
    exec: |
      set -e
      kubectl create job tick --image hopcheck.local/busybox:1 -- id
      kubectl run once --image hopcheck.local/busybox:1 --restart Never -- id
      kubectl create namespace brief
      kubectl scale deployment web --replicas 0
      kubectl wait job/tick --for condition=Complete
      kubectl delete namespace/brief job/tick
      sleep 5
    throughout: [healthy]
  - expect: [healthy]
    for: 5s
    faults: [{once: {pods: {name: once, state: succeeded}}, exec: 'sleep 4; kubectl create job tock --image hopcheck.local/busybox:1 -- id'}]

  # A fault waits until the checks hold, or else it would be over before the hold began.
  - expect: [healthy]
    for: 5s
    faults: [{kill: kube-proxy, for: 2s}]
    fails: it held for only

  - exec: kubectl -n kube-system scale deployment coredns --replicas 0 && sleep 8
    throughout: [healthy]
    fails: cluster DNS gives no address
  - exec: kubectl run lost --image hopcheck.local/absent:2 --image-pull-policy Never
  - {expect: {healthy: {except: dns}}, within: 5s, fails: Pod default/lost is stuck}
  - exec: sleep 1
    throughout: {healthy: {except: [dns, pod/default/lost]}}
  - expect: {healthy: {except: [dns, pod/default/lost]}}
  - delete: {kind: Pod, name: lost}
  - exec: kubectl -n kube-system scale deployment coredns --replicas 1

  # The pods of the scenario's `throughout` run on, and prove nothing to an `expect`.
  - name: standing
    stop: kube-scheduler
  - {expect: [canary], within: 3s, fails: the new pod on server-1 has not started}
  - start: kube-scheduler
  - name: scheduler-is-back
    expect: [healthy]

  - exec: test -z "$(kubectl get pods,replicasets,services -A -l hopcheck.local/own -o name)"

  - pause: kube-apiserver
  - {expect: [healthy], within: 0s, fails: 'has a fault: kube-apiserver paused'}
