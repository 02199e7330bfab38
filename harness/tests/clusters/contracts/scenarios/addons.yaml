hopcheck: 1
name: contract-addons
about: A hop ends only when the charts that came with it have rolled out, and fails if one of them cannot.
vars: {files: null, manifest: /var/lib/rancher/k3s/server/manifests/rke2-charts.yaml}

cluster:
  distro: k3s
  version: v1.21.2+k3s1
  config: {disable: [coredns, traefik, servicelb, metrics-server, local-storage]}
  images: [$(vars.files)/common.tar, $(vars.files)/hook.tar, $(vars.files)/broken.tar]

steps:
  - apply:
      - $(vars.files)/charts.json
      # The real image of the chart's hook would make this.
      - {apiVersion: v1, kind: Secret, metadata: {name: rke2-ingress-nginx-admission, namespace: kube-system}}

  # The manifest appears while the server restarts, as a new release's does.
  - use: stage-manifest.yaml
    with: {edit: ''}
  - upgrade: {config: {node-label: [hop=1]}}
  - expect:
      - release: {namespace: kube-system, state: deployed, count: 3}
      - object: {kind: DaemonSet, namespace: kube-system, count: 2, fields: {status.numberReady: 1}}
      - object: {kind: Deployment, namespace: kube-system, count: 2, fields: {status.readyReplicas: 1}}
    within: 1s

  # Helm does not wait, so its Job completes. Only the DaemonSet shows the fault.
  - use: stage-manifest.yaml
    with: {edit: '/rke2-ingress-nginx/ s/stand-in/broken/'}
  - upgrade: {config: {node-label: [hop=2]}}
    within: 4m
    fails: rke2-ingress-nginx-controller
