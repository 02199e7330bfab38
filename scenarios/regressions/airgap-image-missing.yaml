hopcheck: 1
name: airgap-image-missing
about: >-
  The first server moves a network agent to an image that the other nodes import only at their own hop. A small chart
  stands in for the packaged one.
tags: [offline]
matrix:
  agents:
    - {id: late, images: []}
    - {id: preloaded, images: ['hopcheck.local/busybox:2']}

cluster:
  version: 1.32.3
  agents: 1
  nodes:
    agents: {images: $(matrix.agents.images)}

steps:
  - helm: {release: net, chart: charts/network-agent, values: {tag: 1}}
  - upgrade: {to: 1.33.4, nodes: servers, images: 'hopcheck.local/busybox:2'}
  - helm: {release: net, chart: charts/network-agent, values: {tag: 2}, wait: false}
  - expect:
      - pods: {selector: app=net, nodes: server-1, image: 'busybox:2', state: ready}
      - events: {selector: app=net, nodes: agent-1, reason: {regex: Pulled|Failed}, message: 'busybox:2'}
  - name: agents-hop
    upgrade: {to: 1.33.4, nodes: agents, images: 'hopcheck.local/busybox:2'}
    throughout:
      - pods: {selector: app=net, match: none, waiting: &pulling {regex: 'ErrImagePull|ImagePullBackOff'}, count: {min: 0}}

bug:
  link: https://github.com/harvester/harvester/pull/2089
  when: {agents: late}
  at: agents-hop
  signature:
    - pods: {selector: app=net, nodes: agent-1, match: any, waiting: *pulling}
