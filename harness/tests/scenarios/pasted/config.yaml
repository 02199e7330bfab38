write-kubeconfig-mode: "0644"
disable:
  - traefik
  - servicelb
  - metrics-server
  - local-storage
node-label+:
  - pasted=yes
