hopcheck: 1
name: passed
about: An upgrade, a fault and probes on one node, so that the history holds many kinds of record.

cluster: {version: 1.32.3}

steps:
  - name: before
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: marker}}
  - name: hop
    upgrade: 1.33.4
    throughout:
      - api: {max-outage: 10m}
  - pause: kube-scheduler
    for: 1s
    throughout: [writes]
  - kill: kube-proxy
  - delete: {kind: ConfigMap, name: marker}
  - expect:
      - components: {version: 1.33.4}
      - unit: {name: kube-proxy, state: active}
      - file: {path: /etc/passwd, unchanged: content, since: before}
      - process: kubelet
      - can: {service-account: default, verb: get, resource: secrets, allowed: false}
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
