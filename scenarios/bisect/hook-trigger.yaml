hopcheck: 1
name: hook-trigger
about: >-
  For `hopcheck bisect`: which of three settings does the stuck hook need? Under `run`, the cells that have it fail.
  Small charts stand in for Fleet's.
tags: [bisect]
matrix:
  cis: [false, true]
  webhook: [false, true]
  agents: [0, 1]

cluster: {version: 1.24.3, cis: $(matrix.cis), agents: $(matrix.agents)}

steps:
  - webhook: {name: jobs, resources: [jobs]}
    when: {webhook: true}
  - helm: {release: app, chart: ../bugs/fleet-hook-cis/charts/old}
  - helm: {release: app, chart: ../bugs/fleet-hook-cis/charts/unfixed}
