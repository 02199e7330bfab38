hopcheck: 1
name: open-network
about: Containers of the test's own stand in for outside DNS, two registries and a proxy.
vars: {outside: null, engine-image: null}
matrix:
  cell: [first, second]

cluster:
  version: 1.33.4
  network: open
  # The way out leads to the test's own address and no further.
  prepare:
    - [iptables, -t, mangle, -A, POSTROUTING, -o, eth0, -d, $(vars.outside), -j, RETURN]
    - [iptables, -t, mangle, -A, POSTROUTING, -o, eth0, '!', -d, 10.213.0.0/16, -j, DROP]
  images: [$(vars.engine-image)]
  registries:
    mirrors:
      # No name server knows this host, so only the proxy can serve it.
      proxied.example.test: {endpoint: ['http://behind-the-proxy.invalid']}
    configs:
      'private.example.test:5443': {auth: {username: tester, password: $(env.REGISTRY_PASSWORD)}}

steps:
  - exec: kubectl run mirrored --restart Never --image mirrored.example.test/tools/mirrored:1 -- busybox nslookup -type=a private.example.test
  - expect: {logs: {name: mirrored, message: 'Address: $(vars.outside)'}}
  - exec: curl --silent http://$(vars.outside):5001/end-of-$(matrix.cell)
  - when: {cell: second}
    exec: |
      kubectl run private --restart Never --image private.example.test:5443/tools/private:1 -- busybox true
      kubectl run proxied --restart Never --image proxied.example.test/tools/proxied:1 -- busybox true
      kubectl run loaded --restart Never --image $(vars.engine-image) --image-pull-policy Never -- busybox true
  - when: {cell: second}
    expect: {pods: {count: 4, state: succeeded}}
