hopcheck: 1
name: load
about: >-
  Pods that are never scheduled, events and a pod's log lines, all as fast as the cluster takes them, for
  `ci/bench recorder`. The checks count each, so nothing may be lost.
vars: {pods: 5000, events: 100000, megabytes: 1000}

cluster: {version: 1.33.4}

steps:
  - name: ready
    put: {file: load.py, path: /root/load.py}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: chatty}
      spec:
        restartPolicy: Never
        containers:
          - name: chatty
            image: hopcheck.local/busybox:1
            command:
              - sh
              - -c
              - |
                for n in $(seq 5000); do printf 'I1225 12:00:00.000000 1 worker.go:%04d] "Synced" key="default/web" %0132d\n' $n $n; done >/tmp/megabyte
                for n in $(seq $(vars.megabytes)); do cat /tmp/megabyte; echo "megabyte $n is out"; sleep 0.2; done
  - name: load
    within: 30m
    throughout:
      - pods: {selector: 'app=load', count: {min: 0}, restarts: 0}
    exec: python3 /root/load.py $(vars.pods) $(vars.events)
  - name: drain
    expect: [pods: {name: chatty, state: succeeded}]
    within: 30m
  - name: judge
    expect:
      - pods: {selector: 'app=load', count: $(vars.pods), state: pending}
      - events: {selector: 'app=load', reason: Load, count: $(vars.events)}
      - events: {selector: 'app=load', reason: Load, absent: true, since: drain}
      - logs: {name: chatty, message: is out, count: $(vars.megabytes)}
      - logs: {name: chatty, absent: 'panic:'}
