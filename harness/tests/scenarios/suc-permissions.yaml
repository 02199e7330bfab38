hopcheck: 1
name: suc-permissions
about: >-
  What the RBAC manifests of system-upgrade-controller v0.13.4 allow. They come from the artifact
  folder, and get their namespace from kustomize, as in that release.
vars: {manifests: null}

cluster: {version: 1.33.4}

steps:
  - apply: $(vars.manifests)/system-upgrade-controller.yaml
  - expect:
      - can: {service-account: &account system-upgrade/system-upgrade, verb: list, resource: secrets, allowed: false}
  - apply: $(vars.manifests)/kustomized.yaml
  - expect:
      - can: {service-account: *account, verb: [get, list, watch], resource: secrets}
      - can: {service-account: *account, verb: list, resource: secrets, namespace: '*', allowed: false}
      - can: {service-account: *account, verb: create, resource: jobs.batch}
      - can: {service-account: *account, verb: create, resource: pods/eviction, namespace: '*'}
      # The two that v0.14.0 gave back.
      - can: {service-account: *account, verb: create, resource: customresourcedefinitions.apiextensions.k8s.io, namespace: '*', allowed: false}
      - can: {service-account: *account, verb: delete, resource: pods, namespace: '*', allowed: false}
