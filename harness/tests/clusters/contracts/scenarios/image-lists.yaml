hopcheck: 1
name: contract-image-lists
about: Never run. `pull --offline` says which archives it would need.
vars: {from: v1.35.7+rke2r1, target: v1.36.3+rke2r1, config: {}}

cluster: {distro: rke2, version: $(vars.from), config: $(vars.config)}

steps:
  - upgrade: $(vars.target)
