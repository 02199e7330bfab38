hopcheck: 1
name: rke2-removed-flag
about: RKE2 stays up while a component that does not know one of its flags keeps crashing, and the hop names the flag.
matrix:
  component: [kubelet, kube-apiserver]

cluster: {distro: rke2, version: v1.21.5+rke2r1, config: {disable-cloud-controller: true}}

steps:
  - name: hop
    upgrade: {args: {$(matrix.component): [--removed-long-ago=true]}}

bug:
  at: hop
  signature:
    - error: $(matrix.component) on server-1 was in a crash loop
