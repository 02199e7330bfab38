hopcheck: 1
name: quickstart
about: >-
  A minor upgrade of a server and an agent restarts no pod, and leaves Services, cluster DNS and
  Jobs working.
tags: [offline]
vars: {from: 1.32.3, target: 1.33.4}

cluster:
  distro: kubernetes
  version: $(vars.from)
  agents: 1

steps:
  - apply: fixtures/web.yaml
  - expect:
      - pods: {selector: 'app=web', count: 2, state: ready}

  - name: hop
    upgrade: {to: $(vars.target)}

  - apply: fixtures/fetch-web.yaml
  - expect:
      - nodes: {count: 2, state: ready, version: $(vars.target)}
      - pods: {selector: 'app=web', count: 2, state: ready, restarts: 0}
      - jobs: {name: fetch-web, state: complete}
      - logs: {selector: 'job-name=fetch-web', message: reached 2 pods}
      - logs: {unit: kubelet, absent: 'panic:', since: hop}
      - events: {selector: 'app=web', reason: Killing, absent: true}
