hopcheck: 1
name: hostile-text
about: Secrets, markup, control bytes and invalid UTF-8, in a log and in a failure. The test supplies map.yaml.

cluster:
  version: 1.33.4
  registries: {configs: {registry.example.test: {auth: {username: me, password: registry-pw-5150}}}}

steps:
  - apply:
      - map.yaml
      - {apiVersion: v1, kind: Secret, metadata: {name: planted}, stringData: {pin: $(env.PLANTED)}}
  - exec: |
      printf 'the password is %s <script>alert(1)</script> ```\033[2J\377\001]]>\n' '$(env.PLANTED)' >/tmp/said
      systemd-run --wait --unit=hostile cat /tmp/said /etc/kubernetes/pki/ca.key
      cat /tmp/said
      kubectl get configmap right
