hopcheck: 1
name: etcd-quota
about: >-
  A server that restarts with less quota than its datastore has grown to accepts no write. A tiny quota stands in for a
  large datastore.
tags: [offline]
matrix:
  quota: [200000, 4000000000]

cluster: {version: 1.33.4}

steps:
  - name: change
    upgrade: {args: {etcd: --quota-backend-bytes=$(matrix.quota)}}
    within: 45s
  - expect: etcd

bug:
  link: https://github.com/k3s-io/k3s/issues/6690
  when: {quota: 200000}
  at: change
  signature:
    - etcd: {alarms: nospace}
