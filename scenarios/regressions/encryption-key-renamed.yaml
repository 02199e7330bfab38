hopcheck: 1
name: encryption-key-renamed
about: >-
  An encrypted value in etcd begins with its key's name, so an API server that has the same key under another name
  reads no Secret. Two files stand in for the encryption config that Talos generates before and after its upgrade.
tags: [offline]
matrix:
  key: [key1, key2]

cluster:
  version: 1.32.3
  prepare:
    - |
      set -e
      key=$(head -c 32 /dev/urandom | base64)
      for name in key1 key2; do
        cat >/etc/encryption-$name.yaml <<EOF
      apiVersion: apiserver.config.k8s.io/v1
      kind: EncryptionConfiguration
      resources:
        - resources: [secrets]
          providers: [{secretbox: {keys: [{name: $name, secret: "$key"}]}}]
      EOF
      done
  args: {kube-apiserver: ['--encryption-provider-config=/etc/encryption-key2.yaml']}

steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {greeting: good-morning}}
  - name: hop
    upgrade: {to: 1.33.4, args: {kube-apiserver: ['--encryption-provider-config=/etc/encryption-$(matrix.key).yaml']}}
    within: 45s
  - expect:
      - object: {kind: Secret, name: app}
    within: 15s

bug:
  link: https://github.com/siderolabs/talos/issues/13885
  when: {key: key1}
  at: hop
  signature:
    - logs: {unit: kube-apiserver, message: no matching key was found}
