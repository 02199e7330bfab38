# Runs a matrix in shards, one pod for each. hopcheck reads its shard from JOB_COMPLETION_INDEX and HOPCHECK_SHARDS.
# `ci/release --image` builds the image, and a release's copy of this file names that release's own.
# Yours to supply: a Docker engine at DOCKER_HOST, and the claim.
# Afterwards, `hopcheck merge /runs/hopcheck --out /runs/merged` makes one report.
apiVersion: batch/v1
kind: Job
metadata: {name: hopcheck}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A shard whose cells fail is not run again, and does not stop the others. This needs Kubernetes 1.29.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Long enough to remove its clusters.
      terminationGracePeriodSeconds: 120
      containers:
        - name: hopcheck
          image: hopcheck.local/hopcheck:1
          command: [hopcheck]
          args: [run, /scenarios/nightly.yaml, --out, /runs/hopcheck/$(JOB_COMPLETION_INDEX)]
          env:
            - name: JOB_COMPLETION_INDEX
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
            # The same as `completions`.
            - {name: HOPCHECK_SHARDS, value: '3'}
            # With DOCKER_TLS_VERIFY and DOCKER_CERT_PATH, unless the network is yours alone.
            - {name: DOCKER_HOST, value: 'tcp://docker:2375'}
          volumeMounts: [{name: runs, mountPath: /runs}]
      volumes:
        - {name: runs, persistentVolumeClaim: {claimName: hopcheck-runs}}
