hopcheck: 1
name: packaged-chart-fails
about: >-
  A hop fails when a chart that comes with the new release cannot be upgraded, or does not roll out. The artifact
  folder's stand-in for Traefik's chart breaks in these two ways in the later release only.
matrix:
  fault:
    - {id: refuse, says: the packaged chart traefik, within: 8m}
    - {id: badImage, says: the add-on traefik had not rolled out, within: 3m}

cluster:
  distro: k3s
  version: v1.20.8+k3s1
  config: {disable: [servicelb, metrics-server, local-storage]}

steps:
  - apply:
      apiVersion: helm.cattle.io/v1
      kind: HelmChartConfig
      metadata: {name: traefik, namespace: kube-system}
      spec: {valuesContent: 'standIn: {$(matrix.fault.id): true}'}
  - expect: healthy
    for: 10s
  - name: hop
    upgrade: v1.21.2+k3s1
    within: $(matrix.fault.within)

bug:
  at: hop
  signature:
    - error: $(matrix.fault.says)
