hopcheck: 1
name: suc-denied-secrets
about: The real controller, with every permission but those on Secrets, takes up no Plan.

cluster:
  distro: k3s
  version: v1.20.8+k3s1
  config: {disable: [traefik, servicelb, metrics-server, local-storage]}

steps:
  - controller: v0.6.2
  - upgrade: {to: v1.21.2+k3s1, method: suc, plans: plan-for-nobody.yaml}
    fails: the Plan system-upgrade/nobody selects no node
  - delete: {kind: Plan, namespace: system-upgrade, name: nobody}
  - delete: {kind: ClusterRoleBinding, name: system-upgrade}
  - exec: |
      kubectl create clusterrole no-secrets --verb '*' --resource nodes,namespaces,jobs.batch,plans.upgrade.cattle.io,crd
      kubectl create clusterrolebinding no-secrets --clusterrole no-secrets --serviceaccount system-upgrade:system-upgrade
  - delete: {kind: Pod, namespace: system-upgrade, selector: upgrade.cattle.io/controller}
  - name: plans
    upgrade: {to: v1.21.2+k3s1, method: suc}
    within: 25s

bug:
  at: plans
  signature:
    - can: {service-account: system-upgrade/system-upgrade, verb: list, resource: secrets, allowed: false}
    - plan: {state: idle}
