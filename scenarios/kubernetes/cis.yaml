hopcheck: 1
name: cis-across-1.25
about: >-
  PodSecurityPolicy gives way to Pod Security Admission at the hop. Before and after, a privileged
  pod is refused except in an exempt namespace.
tags: [offline]

cluster:
  version: 1.24.3
  cis: {exempt: [trusted]}

steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: trusted}}
      - ../fixtures/privileged-job.yaml
  - exec: kubectl create --namespace trusted job before --image hopcheck.local/busybox:1 -- id
  - expect:
      - events: {name: privileged, reason: FailedCreate, message: PodSecurityPolicy}
      - logs: {namespace: trusted, selector: 'job-name=before', message: uid=0}
  - delete: {kind: Job, name: privileged}

  - name: hop
    upgrade: 1.25.3

  - apply: [../fixtures/privileged-job.yaml, ../fixtures/restricted-job.yaml]
  - exec: kubectl create --namespace trusted job after --image hopcheck.local/busybox:1 -- id
  - expect:
      - events: {name: privileged, reason: FailedCreate, message: violates PodSecurity, since: hop}
      - pods: {selector: 'job-name=privileged', count: 0}
      - jobs: {name: restricted, state: complete}
      - logs: {namespace: trusted, selector: 'job-name=after', message: uid=0}
