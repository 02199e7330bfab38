hopcheck: 1
name: through-the-api
about: Steps and checks on a cluster that hopcheck reaches only by a kubeconfig.
cluster:
  kubeconfig: $(env.WATCHED_KUBECONFIG)
  context: admin
  probes: {busybox-image: 'hopcheck.local/busybox:1'}

steps:
  - helm: {release: app, chart: ../../scenarios/chart, namespace: charts, wait: false}
  - expect: [release: {name: app, namespace: charts, state: deployed}]
  - helm: {release: app, namespace: charts, uninstall: true}
  - name: talk
    apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: talker}
      spec:
        terminationGracePeriodSeconds: 5
        containers:
          - name: talker
            image: hopcheck.local/busybox:1
            command: [sh, -c, 'trap "echo last words; exit" TERM; for n in 1 2 3; do echo again; done; sleep 600 & wait']
  - expect: [logs: {name: talker, message: again, count: 3}]
  - delete: {kind: Pod, name: talker}
  - expect: [logs: {name: talker, absent: last words}]
    fails: 'talker: last words'
  - expect: [logs: {name: talker, message: again, count: 3}, logs: {name: talker, absent: 'panic:'}, canary]
  - expect: [pods: {selector: app=absent, count: 0, nodes: [agent-1, agent-l]}]
    within: 1s
    fails: never had a node agent-l
  - drain: agent-1
  - uncordon: agents
  - local: {run: 'cat "${KUBECONFIG%%:*}"', output: 'current-context: admin'}
