hopcheck: 1
name: NAME
about: A minor upgrade leaves the nodes ready and a workload running.
vars: {target: TARGET}

# One server and one agent, each in a container.
cluster:
  distro: DISTRO
  version: FROM
  agents: 1

steps:
  # A workload that must outlive the upgrade. Every node has this image.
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
            terminationGracePeriodSeconds: 1
            containers:
              - {name: web, image: 'hopcheck.local/busybox:1', command: [httpd, -f, -p, '8080']}
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}

  # Upstream supports a minor upgrade only of nodes that have been drained.
  - name: hop
    upgrade: {to: $(vars.target), drain: true}

  - expect:
      - nodes: {state: ready, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
      - healthy
    within: 5m
