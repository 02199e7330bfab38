hopcheck: 1
name: fleet-hook-cis-offline
about: >-
  A chart's new post-upgrade hook sets no user. A restricted PodSecurityPolicy makes it non-root, its
  root image cannot start, and Helm waits. Small charts stand in for Fleet's, a `helm` step for
  Rancher's own Helm call, and upstream Kubernetes with a like policy for RKE2 under CIS.
tags: [offline]
vars:
  cluster: {version: 1.24.3, distro: kubernetes, config: {}}
matrix:
  cis: [true, false]
  chart: [unfixed, fixed]
exclude: [{cis: false, chart: fixed}]

cluster:
  distro: $(vars.cluster.distro)
  version: $(vars.cluster.version)
  config: $(vars.cluster.config)
  cis: $(matrix.cis)

steps:
  - name: install
    helm: {release: app, chart: charts/old}
  - name: upgrade-chart
    helm: {release: app, chart: charts/$(matrix.chart)}
  - expect:
      - release: {name: app, state: deployed, revision: 2}

bug:
  link: https://github.com/rancher/fleet/issues?q=SURE-7060
  when: {cis: true, chart: unfixed}
  at: upgrade-chart
  signature:
    - events: {reason: Failed, message: runAsNonRoot and image will run as root}
    - pods: {selector: 'job-name=cleanup', waiting: CreateContainerConfigError}
