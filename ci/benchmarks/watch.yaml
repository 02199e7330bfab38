# The checks of `ci/bench watch`, which puts in the numbers. They count each pod and event, so nothing may be lost.
expect:
  - healthy: {except: namespace/default}
  - pods: {selector: 'app=load', count: PODS, state: pending}
  - events: {selector: 'app=load', reason: Load, count: EVENTS}
within: 10m
