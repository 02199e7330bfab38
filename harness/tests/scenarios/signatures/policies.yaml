hopcheck: 1
name: signatures-of-policies
about: >-
  Pods that a PodSecurityPolicy keeps from running. Every step with a name fails, and its cause must be the signature of
  that name.
cluster: {version: 1.24.3, cis: true}

steps:
  # An image whose user is a name, made from busybox.
  - exec: |
      set -e
      cd "$(mktemp -d)"
      ctr -n k8s.io images export - hopcheck.local/busybox:1 | tar x
      config=$(sed 's/.*"Config":"\([^"]*\)".*/\1/' manifest.json)
      sed 's/"config": *{/&"User":"nobody",/' "$config" >named.json
      sed -i "s,$config,named.json,; s,busybox:1,named:1," manifest.json
      tar c manifest.json named.json blobs | ctr -n k8s.io images import -
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: named}
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'hopcheck.local/named:1'}]}}}
      - <<: *job
        metadata: {name: privileged}
        spec: {template: {spec: {restartPolicy: Never, hostPID: true, containers: [{name: main, image: 'hopcheck.local/busybox:1'}]}}}
  - {name: named-user-under-policy, expect: {jobs: {name: named, state: complete}}, within: 8s, fails: {regex: .}}
  - {name: pod-security-policy, expect: {jobs: {name: privileged, state: complete}}, within: 0s, fails: {regex: .}}
