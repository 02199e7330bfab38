hopcheck: 1
name: NAME
about: A minor upgrade leaves the nodes ready and a workload running.
vars: {target: TARGET}

cluster:
  distro: DISTRO
  version: FROM
  agents: 1

steps:
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        replicas: 2
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - {name: web, image: 'hopcheck.local/busybox:1', command: [httpd, -f, -p, '8080']}
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - name: hop
    upgrade: {to: $(vars.target)}
  - expect:
      - nodes: {state: ready, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
      - healthy
    within: 5m
