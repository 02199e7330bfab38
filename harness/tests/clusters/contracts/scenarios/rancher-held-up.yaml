# A Setting asks for a system chart at 999.0.0, which never comes.
- rancher:
    version: $(vars.version)
    repo: $(vars.repo)
    cert-manager: false
    quiet: 1s
    values: rancher-values.yaml
  within: 25s
  fails: 999.0.0
