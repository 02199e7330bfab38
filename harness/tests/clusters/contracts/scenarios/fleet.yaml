hopcheck: 1
name: contract-fleet
about: >-
  From the Fleet of Rancher 2.7.5, the upgrade to that of 2.8.3 works, and the upgrade to that of 2.7.6 is stuck on
  its hook. Both hooks run the same root image, so only the charts differ. The stuck one goes last.
vars: {charts: null, images: null}

cluster:
  distro: rke2
  version: v1.21.5+rke2r1
  cis: true
  config: {disable-cloud-controller: true}
  images: [$(vars.images)/controllers.tar, $(vars.images)/agent.tar]

steps:
  - name: install
    helm: {release: fleet, namespace: cattle-fleet-system, chart: $(vars.charts)/fleet-102.1.0+up0.7.0.tgz}
  - name: fixed
    helm: {release: fleet, namespace: cattle-fleet-system, chart: $(vars.charts)/fleet-103.1.2+up0.9.2.tgz}
  # Helm deletes the hook's Job once it has succeeded, so its event is what shows that it ran.
  - expect:
      - events: {namespace: cattle-fleet-system, kind: Job, name: fleet-cleanup-clusterregistrations, reason: Completed}
  - helm: {release: fleet, namespace: cattle-fleet-system, rollback: 1}
  - name: unfixed
    helm: {release: fleet, namespace: cattle-fleet-system, chart: $(vars.charts)/fleet-102.1.1+up0.7.1.tgz}

bug:
  link: https://github.com/rancher/fleet/issues?q=SURE-7060
  at: unfixed
  signature:
    - events: {namespace: cattle-fleet-system, reason: Failed, message: runAsNonRoot and image will run as root}
    - pods:
        namespace: cattle-fleet-system
        selector: job-name=fleet-cleanup-clusterregistrations
        waiting: CreateContainerConfigError
