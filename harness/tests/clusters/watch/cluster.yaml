hopcheck: 1
name: watched
about: The cluster of the tests of `hopcheck watch`. Its API server logs each request of their two accounts.

cluster:
  version: 1.32.3
  agents: 1
  prepare:
    - |
      cat >/etc/audit-policy.yaml <<END
      apiVersion: audit.k8s.io/v1
      kind: Policy
      omitStages: [RequestReceived]
      rules: [{level: Metadata, userGroups: ['system:serviceaccounts:watchers']}]
      END
  args:
    kube-apiserver: [--audit-policy-file=/etc/audit-policy.yaml, --audit-log-path=/var/log/api-audit.log]

steps:
  # Its pod also brings the Python image, which the probes run.
  - webhook: {name: guard, resources: configmaps, selector: guarded=yes, nodes: server-1}
  - apply:
      - ../../../../scenarios/fixtures/web.yaml
      - ../../../manifests/watch-roles.yaml
      - accounts.yaml
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: long-broken}
        spec:
          selector: {matchLabels: {app: long-broken}}
          template:
            metadata: {labels: {app: long-broken}}
            spec: {containers: [{name: app, image: 'hopcheck.local/absent:1', imagePullPolicy: Never}]}
  - name: ready
    expect:
      - pods: {selector: app=web, count: 2, state: ready}
