# Steps for `use`: objects that `kubectl apply` takes, and that a bare server-side apply does not.
- apply: [../../manifests/ns-empty.yaml, ../../manifests/ctl.yaml, ../../manifests/exported.yaml, ../../manifests/managed.yaml]
- apply: [../../manifests/dup-key-diff.yaml, ../../manifests/gen-empty.yaml, ../../manifests/dupenv.yaml]
- apply: {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: listed, namespace: other}}]}
- expect:
    - object: {kind: ConfigMap, name: a, fields: {data.k: b}}
    - object: {kind: ConfigMap, name: ctl, fields: {data.a: "x\x7fy\x85z 🚀"}}
    - object: {kind: ConfigMap, name: exported, fields: {data.a: b}}
    - object: {kind: ConfigMap, name: managed, fields: {data.a: b}}
    - object: {kind: Namespace, name: listed}
    - object: {kind: Deployment, name: dupenv, fields: {'spec.template.spec.containers[0].env[1]': {name: A, value: '2'}}}
  within: 0s
# The export is not of the object that exists now.
- {apply: ../../manifests/exported.yaml, fails: ConfigMap default/exported}

# Whichever way an object has to be applied, it loses the fields that its last manifest had and this one lacks.
- apply: &twice
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: twice, labels: {first: a}}
    spec: &spec
      replicas: 0
      minReadySeconds: 7
      selector: {matchLabels: {app: twice}}
      template: &repeating
        metadata: {labels: {app: twice}}
        spec: {containers: [{name: c, image: c, env: [{name: A, value: '1'}, {name: A, value: '2'}]}]}
- patch: {kind: Deployment, name: twice, merge: {metadata: {labels: {foreign: a}}}}
- apply:
    <<: *twice
    metadata: {name: twice}
    spec: {replicas: 0, paused: true, selector: {matchLabels: {app: twice}}, template: *repeating}
- expect:
    object: {kind: Deployment, name: twice, fields: {metadata.labels: {foreign: a}, spec.minReadySeconds: null, spec.paused: true}}
  within: 0s
- apply:
    <<: *twice
    spec: {<<: *spec, template: {<<: *repeating, spec: {containers: [{name: c, image: c}]}}}
- expect:
    object: {kind: Deployment, name: twice, fields: {spec.paused: null, 'spec.template.spec.containers[0].env': null}}
  within: 0s
- {apply: {<<: *twice, spec: {<<: *spec, replikas: 1}}, fails: 'replikas: field not declared in schema'}
- {apply: {<<: *twice, spec: {<<: *spec, replicas: many}}, fails: expected numeric}

- apply:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: things.example.test}
    spec:
      group: example.test
      scope: Namespaced
      names: {kind: Thing, plural: things}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {parts: {type: array, items: {type: string}}}}}
- exec: {run: kubectl get things, retry: true}
- apply: {apiVersion: example.test/v1, kind: Thing, metadata: {name: empty}, parts: null}
