hopcheck: 1
name: helm-and-webhooks
about: Helm and webhook steps, and then a failure that is not the bug that the scenario expects.

cluster: {version: 1.33.4}

steps:
  - helm: {release: app, namespace: apps, chart: chart, values: {greeting: one}}
  - helm: {release: app, namespace: apps, chart: chart, values: [{greeting: two}, {hookExitCode: 1}], hooks: false}
  - expect: {object: {kind: ConfigMap, namespace: apps, name: app, fields: {data.greeting: two}}}
  - helm: {release: app, namespace: apps, rollback: 1}
  - expect:
      - object: {kind: ConfigMap, namespace: apps, name: app, fields: {data.greeting: one}}
      - release: {namespace: apps, name: app, state: deployed, revision: 3, version: 0.1.0}
  - {expect: {release: {namespace: apps, state: failed}}, within: 0s, fails: 'revision 3, deployed'}

  - name: allow
    webhook: &hook {name: guard, resources: configmaps, selector: guarded}
  - apply: &guarded {apiVersion: v1, kind: ConfigMap, metadata: {generateName: guarded-, labels: {guarded: 'yes'}}}
  - expect: {webhook: {name: guard, calls: 1, operation: create, resource: configmaps}}
  - {expect: {webhook: {name: guard, calls: 0, since: allow}}, fails: 1 line}
  - webhook: {<<: *hook, behaviour: deny}
  - {apply: *guarded, fails: denied by the scenario}
  - webhook: {<<: *hook, behaviour: hang, timeout: 1s}
  - {apply: *guarded, fails: {regex: 'failed calling webhook.*(deadline|timeout)'}}
  - webhook: {<<: *hook, behaviour: down}
  - {apply: *guarded, fails: failed calling webhook}
  - webhook: {<<: *hook, behaviour: down, failure-policy: ignore, timeout: 1s}
  - webhook: {name: stamp, type: mutating, resources: configmaps, selector: guarded}
  - apply: *guarded
  - expect:
      - object: {kind: ConfigMap, selector: guarded, count: 2, match: any, fields: {"metadata.annotations['hopcheck.local/mutated-by']": stamp}}

  - name: upgrade-chart
    helm: {release: app, namespace: apps, chart: chart, values: {hookExitCode: 9}}

bug:
  at: upgrade-chart
  signature:
    - events: {namespace: apps, message: runAsNonRoot and image will run as root}
