hopcheck: 1
name: evidence
about: What steps leave as evidence, with two hops in one step, long output, and text that is markup or a secret.
matrix:
  kind: [own, other]

cluster: {version: 1.31.4}

steps:
  - {exec: 'true', when: {kind: other}}
  - apply:
      - ../../../scenarios/fixtures/web.yaml
      - {apiVersion: v1, kind: Secret, metadata: {name: planted}, stringData: {pin: Planted-pin-zzzz, short: 'q7z'}}
  - expect:
      - object: {kind: Secret, name: planted, fields: {data.short: cTd6}}
  - exec: seq 100000
  - exec: echo '<img src=x> ``` @all ]]>'
  - name: hops
    upgrade: {to: [1.32.3, 1.33.4]}
  # The secret lies where a report cuts the line.
  - exec: printf '%0690d%s%01000000d' 0 Planted-pin-zzzz 0; false
  - expect: [healthy]
