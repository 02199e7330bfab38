apiVersion: v1
entries:
  rancher:
    - {version: 1.1.0, urls: [rancher-1.1.0]}
    - {version: 1.0.0, urls: [rancher-1.0.0]}
    - {version: 0.9.0, urls: [rancher-0.9.0]}
  cert-manager:
    - {version: v1.0.0, urls: [cert-manager]}
