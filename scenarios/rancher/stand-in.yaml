hopcheck: 1
name: rancher-stand-in
about: >-
  What the `rancher` step does, with no registry. The charts in charts/ stand in for Rancher's: a
  shell loop starts helm-operation pods, in which the real Helm installs a stand-in for Fleet.
tags: [offline]

cluster: {version: 1.33.4}

steps:
  - rancher: {version: 1.0.0, repo: charts, cert-manager: {version: v1.0.0, repo: charts}, quiet: 2s}
  - rancher: {version: 1.1.0, repo: charts, cert-manager: false, quiet: 2s, releases: {fleet: 1.1.0}}
  - expect:
      - release: {namespace: cert-manager, name: cert-manager, state: deployed}
      - release: {namespace: cattle-system, name: rancher, state: deployed, version: 1.1.0}
      - release: {namespace: cattle-fleet-system, name: fleet, state: deployed, revision: 2}

  - rancher: {version: 1.1.0, repo: charts, cert-manager: false, quiet: 10s, values: {fleetHookExitCode: 1}}
    fails: {regex: 'Helm succeeded, but helm-operation-\w+ failed on the release fleet'}
  - expect:
      - release: {namespace: cattle-system, name: rancher, state: deployed, revision: 3}

  - rancher: {version: 0.9.0, repo: charts, cert-manager: false}
    fails: Rancher 0.9.0 does not support Kubernetes v1.33.4
