apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: nobody, namespace: system-upgrade}
spec:
  version: v1.21.2+k3s1
  concurrency: 1
  nodeSelector: {matchLabels: {pool: misspelt}}
  serviceAccountName: system-upgrade
  upgrade: {image: rancher/k3s-upgrade}
