# One way to break the cluster. `healthy` must fail and say `seen`, and must pass once the damage is repaired.
- exec: {nodes: $(vars.node), run: 'set -e; $(vars.break)'}
- name: $(vars.way)
  expect: [healthy]
  within: $(vars.within)
  fails: {regex: $(vars.seen)}
- exec: {nodes: $(vars.node), run: 'set -e; $(vars.repair)'}
- name: after-$(vars.way)
  expect: [healthy]
