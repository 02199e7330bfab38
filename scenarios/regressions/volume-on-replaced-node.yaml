hopcheck: 1
name: volume-on-replaced-node
about: >-
  A local volume is tied to its node's name. An upgrade that brings the node back under another name leaves the volume's
  pod with nowhere to run. A replaced agent stands in for Rancher Desktop's renamed VM, and a static volume for local-path's.
tags: [offline]
matrix:
  method: [replace, in-place]

cluster:
  version: 1.33.4
  agents: 1
  nodes: {agents: {version: 1.32.3}}

steps:
  - apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata: {name: data}
        spec:
          capacity: {storage: 1Mi}
          accessModes: [ReadWriteOnce]
          hostPath: {path: /var/lib/data, type: DirectoryOrCreate}
          nodeAffinity:
            required:
              nodeSelectorTerms:
                - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [agent-1]}]
      - apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: db}
        spec:
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              terminationGracePeriodSeconds: 1
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
              containers:
                - name: db
                  image: hopcheck.local/busybox:1
                  command: [sleep, '86400']
                  volumeMounts: [{name: data, mountPath: /data}]
  - expect:
      - pods: {selector: 'app=db', state: ready}
  - upgrade: {to: 1.33.4, nodes: agents, method: $(matrix.method), drain: true}
  - name: back
    expect:
      - pods: {selector: 'app=db', state: ready}
    within: 20s

bug:
  link: https://github.com/rancher-sandbox/rancher-desktop/issues/661
  when: {method: replace}
  at: back
  signature:
    - pods: {selector: 'app=db', state: pending}
    - events: {selector: 'app=db', reason: FailedScheduling, message: {regex: '[vV]olume.* node affinity'}}
    - nodes: {name: agent-1, count: 0}
