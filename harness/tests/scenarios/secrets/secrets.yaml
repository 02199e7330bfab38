hopcheck: 1
name: secrets
about: >-
  Checks judge true values, and no secret is in any output. Every secret is made up, and most end in four small Zs. The
  steps named printed-* fail on purpose, so that what they print reaches the reports.

vars: {password: unset}
matrix: {user: [postgres]}
cluster: {version: 1.33.4}

steps:
  - name: made
    apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: before, username: $(matrix.user)}}
      - apiVersion: v1
        kind: Secret
        metadata: {name: odd}
        stringData: {quoted: $(vars.password), lines: "FIRST-0007-zzzz\nSECOND-0008-zzzz"}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: c, labels: {app: postgres}}
        data:
          bundle: TUlJQmRqQ0NBUjJnQXdJQkFnSUJBREFLQmdncWhrak9QUVFEQWpBak1TRXdId1lEVlFRRERCaHJNM010
          dir: /var/lib/rancher/rke2/agent/etc/containerd/other
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: d}
        spec:
          replicas: 0
          selector: {matchLabels: {app: d}}
          template:
            metadata: {labels: {app: d}}
            spec: {containers: [{name: c, image: x, env: [{name: TOKEN_TTL, value: '30'}, {name: TOKEN, value: a}]}]}
  - helm: {release: demo, chart: chart, values: values.yaml, args: ['--set=adminPassword=HELMSET-0006-zzzz']}
  - exec: 'echo "Authorization: token $(env.API_TOKEN)" >/dev/null'
  - patch: {kind: Secret, name: s, merge: {stringData: {k: PATCHED-0012-zzzz}}}
  - exec: |
      set -e
      kubectl patch cm c -p '{"data":{"bundle":"QVFFRkFBT0NBUThBTUlJQkNnS0NBUUVBdGhlT3RoZXJCdW5kbGVXaGljaElzSnVzdEFzTG9uZ0FzSXQ"}}'
      kubectl set env deploy/d TOKEN_TTL=60 TOKEN=b
      value() { kubectl get secret odd -o "jsonpath={.data.$1}" | base64 -d; }
      {
        echo /apis/apps/v1/namespaces/default/deployments/frontend
        value quoted | python3 -c 'import json, sys; print(json.dumps({"said": sys.stdin.read()}))'
        value lines | sed 's/^/prefix /'
      } >/tmp/lines
      systemd-run --wait --unit=app cat /tmp/lines

  - expect:
      - object: {kind: ConfigMap, selector: app=postgres, fields: {data.dir: /var/lib/rancher/rke2/agent/etc/containerd/other}}
      - object: {kind: Secret, name: s, fields: {data.username: cG9zdGdyZXM=}, unchanged: data.username, since: made}
      - pods: {selector: app=charted, state: ready}
      - logs: {name: charted, message: --listed=HELMLIST-0003-zzzz}
      - logs: {unit: app, message: prefix SECOND-0008-zzzz}
  - {expect: {object: {kind: Secret, name: s, unchanged: data, since: made}}, within: 0s, fails: data was}
  - {expect: {object: {kind: ConfigMap, name: c, unchanged: data.bundle, since: made}}, within: 0s, fails: bundle was}
  - expect: {object: {kind: Deployment, name: d, unchanged: 'spec.template.spec.containers[0].env[0]', since: made}}
    within: 0s
    fails: TOKEN_TTL
  - expect: {object: {kind: Deployment, name: d, unchanged: 'spec.template.spec.containers[0].env[1]', since: made}}
    within: 0s
    fails: ', and is'
  - {expect: {object: {kind: ConfigMap, selector: app=postgres, count: 0}}, within: 0s, fails: selected}
  - {expect: {logs: {unit: app, absent: deployments/frontend}}, within: 0s, fails: 1 line}
  - {expect: {logs: {name: charted, absent: HELMENV-0005-zzzz}}, within: 0s, fails: 1 line}

  - {name: printed-secret, continue: true, exec: 'kubectl get secret from-chart -o yaml | head -4; false'}
  - name: printed-key
    continue: true
    exec: kubectl create secret generic k --from-file=tls.key=/etc/kubernetes/pki/ca.key --dry-run=client -o yaml; false
