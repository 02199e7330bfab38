# Goes to Rancher `version`, and checks that its chart did what hopcheck's values say.
- rancher:
    version: $(vars.version)
    repo: $(vars.repo)
    cert-manager: false
    quiet: 1s
    values: rancher-values.yaml
  within: 3m
- expect:
    - release: {namespace: cattle-system, name: rancher, state: deployed, version: $(vars.version)}
    - pods: {namespace: cattle-system, selector: app=rancher, count: 1, image: 'rancher/rancher:v$(vars.version)'}
  within: 10s
- exec: |
    set -ex
    get() { kubectl get --namespace cattle-system "$1" rancher --output "jsonpath={$2}"; }
    url=$(get deployment '.spec.template.spec.containers[0].env[?(@.name=="CATTLE_SERVER_URL")].value')
    [ "$url" = "https://$(get ingress '.spec.rules[0].host')" ]
