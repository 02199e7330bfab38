hopcheck: 1
name: pod-addresses-used-up
about: >-
  Address reservations outlive their pods, so a pod that is made again finds its range full. A range of two addresses,
  and files that a step writes, stand in for a range that many restarts have filled.
tags: [offline]
matrix:
  stale: [true, false]

cluster: {version: 1.33.4}

steps:
  - put:
      path: /etc/cni/net.d/10-hopcheck.conflist
      content: |
        {"cniVersion": "0.4.0", "name": "hopcheck", "plugins": [{"type": "ptp", "ipam": {"type": "host-local",
          "subnet": "10.42.1.0/24", "rangeStart": "10.42.1.200", "rangeEnd": "10.42.1.201"}}]}
  - put:
      path: [/var/lib/cni/networks/hopcheck/10.42.1.200, /var/lib/cni/networks/hopcheck/10.42.1.201]
      content: a pod that is gone
    when: {stale: true}
  - restart: containerd
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: resolver}
      spec: {containers: [{name: main, image: 'hopcheck.local/busybox:1', command: [sleep, '9999']}]}
  - name: starts
    expect: {pods: {name: resolver, state: ready}}
    within: 20s

bug:
  link: https://github.com/rancher/rke2/issues/8687
  when: {stale: true}
  at: starts
  signature:
    - events: {reason: FailedCreatePodSandBox, message: no IP addresses available}
