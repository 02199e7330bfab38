# Known causes. Each `match` lists patterns that must all occur in one piece of evidence: a waiting
# reason, an event, a log line or a step's error. The first signature that matches wins.
# Timeouts of hooks and waits are consequences, so they have none.

- name: root-image-under-policy
  match: runAsNonRoot and image will run as root
  cause: The pod must run as non-root, but it sets no user and its image runs as root.
  fix: Set a numeric runAsUser in the pod's securityContext, or exempt its namespace from the policy.
  hopeless: true
- name: named-user-under-policy
  match: runAsNonRoot and image has non-numeric user
  cause: The pod must run as non-root, and the kubelet cannot tell that from a user's name.
  fix: Set a numeric runAsUser in the pod's securityContext.
  hopeless: true
- name: pod-security-admission
  match: violates PodSecurity
  cause: Pod Security Admission refuses the pod.
  fix: Make the pod meet the level that the message names, or exempt its namespace.
  hopeless: true
- name: pod-security-policy
  match: {regex: 'unable to (admit pod|validate against any pod security policy): \[.+\]'}
  cause: No PodSecurityPolicy that the pod may use allows it.
  fix: Restrict the pod, or let its service account use a wider policy.
  hopeless: true
- name: unusable-image
  match: {regex: 'InvalidImageName|ErrImageNeverPull'}
  cause: The image's name is not valid, or the image is absent and may not be pulled.
  fix: Correct the name, or list the image under `cluster.images`.
  hopeless: true
- name: image-pull
  match: {regex: 'ErrImagePull|ImagePullBackOff'}
  cause: The node cannot pull the image.
  fix: "Check its name and tag. An isolated cluster has no registry: list it under `cluster.images`, or set `network: open`."

- name: webhook-unreachable
  match: [failed calling webhook, {regex: 'no endpoints available|deadline exceeded|connection refused|timeout|Timeout|not found'}]
  cause: A webhook that fails closed cannot be reached, so the API refuses the request.
  fix: Exempt system objects from the webhook, let it fail open for now, or use a release that retries.
- name: webhook-denies
  match: {regex: 'admission webhook .* denied the request'}
  cause: An admission webhook refuses the request.
  fix: Change the object, or narrow what the webhook applies to.
- name: service-account-forbidden
  match: {regex: 'is forbidden: User \\?"system:serviceaccount:'}
  cause: The service account lacks a permission, so a Role or a binding is missing from what was applied.
  fix: Apply the release's complete manifest, with its Namespace first.

- name: helm-stored-api-removed
  match: [no matches for kind, current release manifest]
  cause: The stored Helm release holds an API that this Kubernetes no longer serves.
  fix: Upgrade the chart before the hop, or rewrite the release with mapkubeapis.
- name: api-removed
  match: {regex: 'no matches for kind .* in version \\?"(extensions|apps|batch|policy|autoscaling|[\w.]+\.k8s\.io)/v\d(alpha|beta)\d'}
  cause: The manifest uses an API version that this Kubernetes does not serve.
  fix: Change its apiVersion to the current one.
- name: crd-missing
  match: {regex: 'no matches for kind|failed to list .*could not find the requested resource'}
  cause: The CustomResourceDefinition for this kind is not installed.
  fix: Apply the CRD's manifest, and wait until it is established.
- name: crd-stored-version
  match: [status.storedVersions, Invalid]
  cause: The new CRD drops a version in which objects are still stored.
  fix: Migrate the objects, and then trim status.storedVersions.
- name: helm-operation-pending
  match: {regex: 'another operation .* is in progress'}
  cause: An earlier Helm ended in mid-operation and left the release pending.
  fix: Roll the release back, or mark its last revision failed.
- name: chart-kube-version
  match: chart requires kubeVersion
  cause: The chart does not support this version of Kubernetes.
  fix: Choose a chart version and a Kubernetes version that go together.
- name: helm-revision-guard
  match: {regex: 'Current release revision .* (does not match|mismatch)'}
  cause: The helm-install Job's revision guard skipped the work and exited 0.
  fix: Use a newer klipper-helm, or trigger the Job again.

- name: setting-removed
  match: {regex: 'unrecognized feature gate|unknown flag|flag provided but not defined|admission.plugins? .* is unknown|[Uu]nknown admission plugin'}
  cause: The component does not know one of its settings. The new version may have removed it.
  fix: Remove the setting before the hop or at it, with `args` or `config`.
- name: cgroup-v1-refused
  match: configured to not run on a host using cgroup v1
  cause: From 1.35 on, the kubelet refuses a host with cgroup v1.
  fix: "Boot the node with cgroup v2, or give `args: {kubelet: [--fail-cgroupv1=false]}`."
- name: bridge-netfilter-missing
  match: Failed to check br_netfilter
  cause: Flannel needs the kernel module br_netfilter, and the host has not loaded it.
  fix: Run `sudo modprobe br_netfilter` on the host.
- name: config-key-ignored
  match: [Unknown flag, 'found in config.yaml, skipping']
  cause: A key of config.yaml was ignored, so the node is not set up as the scenario says.
  fix: Correct the key, and distrust this run.
- name: cis-profile-name
  match: {regex: 'profile is deprecated|invalid value provided for --profile'}
  cause: This version of RKE2 does not accept the CIS profile's name.
  fix: Use the name that it accepts, or leave `profile` out and let hopcheck choose.
- name: container-definition-changed
  match: definition changed, will be restarted
  cause: The new kubelet hashes containers differently, and so restarts them.
  fix: Drain the node before the hop, or accept one restart.
- name: killed-by-probe
  match: {regex: 'failed (liveness|startup) probe'}
  cause: The kubelet ends the container, since its liveness or startup probe fails.
  fix: See why the probe gets no answer, or give the container longer to start.
- name: readiness-forgotten
  match: its kubelet started again under a running pod
  cause: A restarted kubelet forgets its probes' results, and reports the pod as not ready until they answer again.
  fix: Drain the node first, or keep replicas on other nodes.
- name: disruption-budget
  match: {regex: 'Cannot evict pod|disruption budget'}
  cause: A PodDisruptionBudget allows no eviction.
  fix: Add replicas on other nodes, relax the budget, or drain without eviction.
- name: pod-readmission
  match: {regex: '\b(NodeAffinity|OutOf(cpu|memory|pods))\b'}
  cause: The kubelet admitted its pods again after a restart, and refused this one.
  fix: Restore the node's label or resources, and delete the failed pods.
- name: cni-plugin-missing
  match: {regex: 'failed to find plugin|incompatible CNI versions'}
  cause: The CNI plugins are not where the runtime looks, or are of another version.
  fix: Use a stable plugin folder, correct any containerd template, and restart the plugin's pods.
- name: unschedulable
  match: {regex: '0/\d+ nodes are available'}
  cause: No node can take the pod.
  fix: Read the scheduler's reasons above, and uncordon, add or relabel a node.

- name: upgrade-job-name
  match: {regex: 'Job\.batch .* is invalid: .*metadata\.name'}
  cause: The controller built a Job's name from a host name with a dot or a capital.
  fix: Use a newer controller, or rename the node or the Plan.
- name: upgrade-image-refuses
  match: {regex: 'Current .* is higher than|build date .* is more recent than'}
  cause: The upgrade image refuses a target that is older than what the node runs.
  fix: Choose a newer target, and uncordon the node by hand.
  hopeless: true

- name: lease-lost
  match: leaderelection lost
  cause: The server could not renew its lease in time, and exited. A busy host or a restart of etcd does that.
  fix: If it keeps happening, give the host more cores or run less beside this.
- name: etcd-downgrade
  match: {regex: 'invalid downgrade|cluster cannot be downgraded'}
  cause: An older etcd was started on data of a newer one.
  fix: Restore a snapshot from before the upgrade.
- name: etcd-learners
  match: too many learner members
  cause: etcd holds a learner that was never promoted, or its two stores of members disagree.
  fix: Remove the stale member. On the way to etcd 3.6, pass through 3.5.26 or later.
- name: etcd-learner-stuck
  match: not yet been promoted from learner
  cause: The joining etcd member cannot catch up.
  fix: Check that the servers reach each other on port 2380, then remove the node and join it again.
- name: certificate-expired
  match: 'x509: certificate has expired or is not yet valid'
  cause: A certificate has expired, or a clock is wrong.
  fix: Check the clock, and have the certificate made again.
- name: bootstrap-mismatch
  match: {regex: 'newer than datastore|encrypted with different token'}
  cause: The server's token or certificate files differ from those in the datastore.
  fix: Supply the original token before removing any file.
- name: runtime-label-lost
  match: "not running in context 'container_runtime_t'"
  cause: The binary has lost its SELinux label, or the policy package is missing.
  fix: Install the policy, run restorecon on the binary, and restart it.
- name: selinux-categories-differ
  match: [container_t was denied, container_file_t, the categories differ]
  cause: >-
    The file carries the MCS categories of the pod that wrote it. Each pod gets its own, and SELinux keeps it
    from another's files.
  fix: Run the installer privileged or as spc_t, or give both pods the same level in seLinuxOptions.
  hopeless: true
- name: selinux-mount-denied
  match: {regex: 'was denied \{ [^}]*\bmount\b[^}]*\} on filesystem'}
  cause: The SELinux policy forbids this process to mount that file system.
  fix: Compare the versions of the policy packages, and confirm it in permissive mode.
  hopeless: true
- name: selinux-unlabelled
  match: {regex: 'was denied \{ [^}]* \} on \S+ unlabeled_t'}
  cause: The target has no SELinux label, or one that the loaded policy does not know.
  fix: Install the policy module again, and relabel with restorecon.
