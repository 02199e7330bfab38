apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: plans.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Plan, plural: plans}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
