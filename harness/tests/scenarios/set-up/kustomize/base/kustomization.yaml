configMapGenerator:
  - {name: settings, literals: [colour=red]}
