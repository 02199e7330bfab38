hopcheck: 1
name: k3s
about: An upgrade of k3s that waits for the same things as bare-k3s, for `ci/bench k3s`.
vars: {from: v1.20.8+k3s1, target: v1.21.2+k3s1, disable: []}

cluster:
  distro: k3s
  version: $(vars.from)
  agents: 1
  config: {disable: $(vars.disable)}

steps:
  - apply: ../../scenarios/fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}
  - upgrade: $(vars.target)
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - pods: {namespace: kube-system, selector: 'k8s-app=kube-dns', state: ready}
      - pods: {selector: 'app=web', count: 2, state: ready}
  - apply: ../../scenarios/fixtures/fetch-web.yaml
  - expect:
      - jobs: {name: fetch-web, state: complete}
      - logs: {selector: 'job-name=fetch-web', message: reached 2 pods}
