hopcheck: 1
name: failed
about: A Job fails, so that the run holds a failure with a diagnosis and a bundle.

cluster: {version: 1.33.4}

steps:
  - apply:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: doomed}
      spec:
        backoffLimit: 0
        template:
          spec:
            restartPolicy: Never
            containers:
              - {name: main, image: 'hopcheck.local/busybox:1', command: [sh, -c, 'echo last words; exit 1']}
  - expect:
      - jobs: {name: doomed, state: complete}
