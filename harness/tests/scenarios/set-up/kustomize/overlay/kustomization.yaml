resources: [../base]
namePrefix: blue-
generatorOptions: {labels: {made-by: kustomize}}
configMapGenerator:
  - {name: settings, behavior: merge, literals: [colour=blue]}
