hopcheck: 1
name: kubelet-checkpoint
about: With in-place resizing on, the 1.32 kubelet cannot read the state file that 1.31 wrote.
tags: [offline]
matrix:
  gate: [true, false]

cluster:
  version: 1.31.4
  args:
    kube-apiserver: --feature-gates=InPlacePodVerticalScaling=$(matrix.gate)
    kubelet: --feature-gates=InPlacePodVerticalScaling=$(matrix.gate)

steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: sized}
      spec:
        containers:
          - {name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999'], resources: {requests: {cpu: 10m, memory: 16Mi}}}
  - expect:
      - pods: {name: sized, state: ready}
      - file: {path: /var/lib/kubelet/pod_status_manager_state, exists: $(matrix.gate)}
  - name: hop
    upgrade: 1.32.3
  - expect: healthy

bug:
  link: https://github.com/deckhouse/deckhouse/pull/17403
  when: {gate: true}
  at: hop
  signature:
    - logs: {unit: kubelet, message: pod_status_manager_state}
