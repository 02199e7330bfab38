hopcheck: 1
name: fleet-hook-cis
about: Rancher 2.7.6 brings a Fleet whose cleanup Job cannot start on RKE2 1.24 under CIS.
matrix:
  case:
    - {id: reported, to: 2.7.6, exempt: []}
    - {id: workaround, to: 2.7.6, exempt: [cattle-fleet-system]}
    - {id: fixed, to: 2.8.3, exempt: []}
vars:
  # Without this, 2.7.5 installs the newest Fleet and is broken from the start.
  values: {useBundledSystemChart: true}
cluster:
  distro: rke2
  version: v1.24.16+rke2r1
  cis: {profile: cis-1.6, exempt: $(matrix.case.exempt)}
  images: ['rancher/rancher:v2.7.5', 'rancher/rancher:v$(matrix.case.to)']
steps:
  - rancher: {version: 2.7.5, values: $(vars.values)}
  - name: upgrade-rancher
    rancher: {version: $(matrix.case.to), values: $(vars.values), hooks: false}
bug:
  link: https://github.com/rancher/fleet/issues?q=SURE-7060
  when: {case: reported}
  at: upgrade-rancher
  signature:
    - events: {namespace: cattle-fleet-system, message: runAsNonRoot and image will run as root}
