hopcheck: 1
name: kubelet-self-signed
about: >-
  An API server that begins to verify kubelets refuses a self-signed certificate with no address in it. The node stays
  Ready, and no command runs in a pod. An argument added at the hop stands in for the upgrade of SIGHUP's distribution,
  whose report gives the error and not what changed.
tags: [offline]
matrix:
  certificate:
    - {id: self-signed, config: {}}
    - {id: issued, config: {tlsCertFile: /etc/kubernetes/pki/kubelet.crt, tlsPrivateKeyFile: /etc/kubernetes/pki/kubelet.key}}

cluster:
  version: 1.32.3
  config: {tlsCertFile: '', tlsPrivateKeyFile: ''}
  args: {kube-apiserver: ['--kubelet-certificate-authority=']}

steps:
  - apply: ../fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - exec: {selector: 'app=web', run: hostname}
  - upgrade:
      to: 1.33.4
      config: $(matrix.certificate.config)
      args: {kube-apiserver: ['--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt']}
  - name: enter
    exec: {selector: 'app=web', run: hostname}
    within: 15s

bug:
  link: https://github.com/sighupio/distribution/issues/476
  when: {certificate: self-signed}
  at: enter
  signature:
    - error: IP SANs
    - nodes: {state: ready}
