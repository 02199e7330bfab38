# Steps for `use`: all that must hold of the cluster at the version $(vars.version).
- name: works
  expect:
    - components: {version: $(vars.version)}
    - nodes: {count: 4, state: ready, version: $(vars.version)}
    - object: {kind: Node, match: none, fields: {status.nodeInfo.containerRuntimeVersion: {regex: '(?i)dev|head|unknown'}}}
    - etcd: {members: 3}
    - object: {kind: Deployment, namespace: kube-system, name: coredns, condition: Available}
    - pods: {selector: app=web, count: 2, state: ready}
    - object: {kind: DaemonSet, name: everywhere, fields: {status.numberReady: 4}}
    - http: {service: web, body: web-}
    - http: {service: web-by-node, via: node-port, body: web-}
    - logs: {selector: app=everywhere, message: {regex: '^Name:\s+kubernetes\.default\.svc\.cluster\.local'}, since: works}
  within: 5m
- expect:
    - object: {kind: Deployment, namespace: kube-system, name: local-path-provisioner, condition: Available}
    - object: {kind: Deployment, namespace: kube-system, name: metrics-server, condition: Available}
    - object: {kind: Deployment, namespace: kube-system, name: traefik, condition: Available}
    - pods: {name: with-volume, state: ready}
    # The pod answers with its client's address, which has been translated to one of the pods' network.
    - http: {service: balanced, via: load-balancer, path: /cgi-bin/client, body: '10.42.'}
    - http: {ingress: web, body: web-}
  within: 5m
  when: {addons: all}
