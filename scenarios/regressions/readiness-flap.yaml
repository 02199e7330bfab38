hopcheck: 1
name: readiness-flap
about: >-
  A restarted kubelet has forgotten its probes' results, and reports a ready pod as not ready until a slow probe
  has answered again. No container restarts, and nothing is left to see afterwards.
tags: [offline]
matrix:
  restart: [true, false]

cluster: {version: 1.25.3}

steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: slow}
      spec:
        containers:
          - name: main
            image: hopcheck.local/busybox:1
            command: [sleep, '86400']
            readinessProbe: {exec: {command: [sleep, '3']}, periodSeconds: 4, timeoutSeconds: 20}
  - name: before
    expect:
      - pods: {name: slow, state: ready}
  - name: stays-ready
    expect:
      - pods: {name: slow, state: ready}
    for: 20s
    faults:
      - {restart: kubelet, when: {restart: true}}

bug:
  link: https://github.com/kubernetes/kubernetes/issues/113646
  when: {restart: true}
  at: stays-ready
  signature:
    - pods: {name: slow, state: not-ready, unchanged: [uid, containers], since: before}
