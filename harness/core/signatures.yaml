# Known causes. Each `match` lists patterns that must all occur in one piece of evidence: a waiting
# reason, an event, a log line or a step's error. The first signature that matches wins.
# Timeouts of hooks and waits are consequences, so they have none.
# A pattern that starts with ^ matches the words in which src/diagnosis tells what it has found.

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

- name: image-missing
  match: {regex: '^is missing on (?<nodes>.+)'}
  cause: The {subject} is missing on {nodes}.
  fix: Load it on every node before anything asks for it, with `images`, or let the nodes reach a registry that has it.
- name: object-missing
  match: {regex: '^is needed and does not exist'}
  cause: The {subject} does not exist.
  fix: Create it, or correct the name that refers to it.
- name: reference-not-found
  match: {regex: '(?:MountVolume.SetUp failed|CreateContainerConfigError|FailedCreate|Failed: Error).*?(?<kind>configmap|secret|serviceaccount|RuntimeClass) \\*"(?<name>[\w.-]+)\\*" not found'}
  cause: The pod needs the {kind} {name}, which does not exist.
  fix: Create it, or correct the name that refers to it.
- name: key-missing
  match: {regex: "couldn't find key (?<key>\\S+) in (?<object>(?:ConfigMap|Secret) \\S+)"}
  cause: The pod needs the key {key}, and the {object} lacks it.
  fix: Add the key, or use the name that the new version gives it.
- name: priority-class-missing
  match: {regex: 'no PriorityClass with name (?<name>\S+) was found'}
  cause: The pod needs the PriorityClass {name}, which does not exist.
  fix: Create it, or take priorityClassName out of the pod.
- name: quota-needs-resources
  match: {regex: 'failed quota: (?<quota>[\w.-]+): must specify (?<what>.+)'}
  cause: The ResourceQuota {quota} refuses the pod, which does not specify {what}.
  fix: Give every container those resources, init containers too, or add a LimitRange with defaults.
- name: quota-exceeded
  match: {regex: 'exceeded quota: (?<quota>[\w.-]+)'}
  cause: The ResourceQuota {quota} refuses the object.
  fix: Raise the quota, or ask for what it allows. A rolling update needs room for its extra pod.
- name: command-missing
  match: {regex: 'exec: \\*"(?<command>[^"\\]+)\\*": (?:executable file not found|stat .*no such file)'}
  cause: The container's image has no program {command}.
  fix: Use the command of this version of the image, or an image that has it.
- name: out-of-memory
  match: {regex: '^container (?<name>\S+) ended with code \d+ \(OOMKilled\)'}
  cause: The container {name} was killed for using more memory than it may.
  fix: Raise its memory limit, or find what makes the new version use more.
- name: job-deadline
  match: {regex: '^failed: Job was active longer than specified deadline'}
  cause: The {subject} ran out of its activeDeadlineSeconds.
  fix: Give it longer, or see in its log what it waited for.
- name: pod-gate
  match: {regex: '^waits at its gate (?<gate>\S+)'}
  cause: The {subject} has the gate {gate}, and no controller has opened it.
  fix: See that the controller which owns the gate runs, or take the gate out of the pod.
- name: scheduler-missing
  match: {regex: '^asks for the scheduler (?<name>\S+),'}
  cause: The {subject} asks for the scheduler {name}, and none of that name is at work.
  fix: Start that scheduler, or take schedulerName out of the pod.
- name: rollout-held
  match: {regex: '^holds its rollout back with (?<setting>.+)'}
  cause: The {subject} has {setting}, so it does not replace its old pods by itself.
  fix: Delete the old pods, or lift that setting.

- name: certificate-expired
  match: 'x509: certificate has expired or is not yet valid'
  cause: A certificate has expired, or a clock is wrong.
  fix: Check the clock, and have the certificate made again.
- name: webhook-not-trusted
  match: [{regex: 'failed calling webhook \\*"(?<name>[^"\\]+)'}, certificate signed by unknown authority]
  cause: The webhook {name} serves a certificate that its caBundle did not sign, so the API refuses the request.
  fix: Put the CA of the certificate that it serves into caBundle, or restart its pods so that they serve the new one.
- name: kubelet-certificate
  match: {regex: 'https://(?<address>[^/"]+):10250/.*x509: (?<why>[^"]+)'}
  cause: 'The API server refuses the serving certificate of the kubelet at {address}: {why}.'
  fix: Give the kubelet a certificate of the cluster's CA that has the node's address, as serverTLSBootstrap does.
  noisy: true
- name: certificate-not-trusted
  match: 'x509: certificate signed by unknown authority'
  cause: A server's certificate is not signed by any CA that its client trusts.
  fix: Give the client the server's CA. If the CA was made again, restart whatever still holds the old one.
  noisy: true
- name: certificate-name
  match: {regex: 'x509: certificate is (?:valid for .*?, not|not valid for any names, but wanted to match) (?<name>[\w.:-]*\w)'}
  cause: A server's certificate is not for the name {name}, by which it is reached.
  fix: Have the certificate made again with that name, or use one of its own names.
  noisy: true
- name: certificate-without-names
  match: {regex: "x509: (?:cannot validate certificate for .* any IP SANs|certificate relies on legacy Common Name)"}
  cause: A server's certificate does not list the name or the address by which it is reached.
  fix: Have the certificate made again, with that as a subject alternative name.
  noisy: true
- name: conversion-fails
  match: {regex: 'conversion webhook for \S+, Kind=(?<kind>\w+) failed'}
  cause: The API cannot convert a {kind} between versions, since the CRD's conversion webhook fails.
  fix: Bring the webhook up before anything reads these objects, or set the CRD's conversion strategy to None.
- name: webhook-unreachable
  match: [failed calling webhook, {regex: 'no endpoints available|deadline exceeded|connection refused|timeout(?:[^=]|$)|Timeout|not found|no route|EOF'}]
  cause: A webhook that fails closed cannot be reached, so the API refuses the request.
  fix: Exempt system objects from the webhook, let it fail open for now, or use a release that retries.
- name: webhook-denies
  match: {regex: 'admission webhook .* denied the request'}
  cause: An admission webhook refuses the request.
  fix: Change the object, or narrow what the webhook applies to.
- name: policy-denies
  match: {regex: "ValidatingAdmissionPolicy '(?<name>[^']+)' .*denied request"}
  cause: The ValidatingAdmissionPolicy {name} refuses the request.
  fix: Change the object, or narrow what the policy's binding applies to.
- name: aggregated-api-down
  match: {regex: '^has Available=\w+: (?:FailedDiscoveryCheck|MissingEndpoints|EndpointsNotFound|ServiceNotFound|ServicePortError)'}
  cause: The {subject} is not available, which holds up discovery and the deletion of every namespace.
  fix: Bring its server back, or delete the APIService if that is gone for good.
- name: service-account-forbidden
  match: {regex: 'is forbidden: User \\?"system:serviceaccount:(?<account>[^"\\]*)'}
  cause: The service account {account} lacks a permission, so a Role or a binding is missing from what was applied.
  fix: Apply the release's complete manifest, with its Namespace first.
- name: node-forbidden
  match: {regex: 'system:node:(?<node>[\w.-]+)(?:\\*" cannot| may not) (?<verb>\w+) (?:resource \\*")?(?<resource>[\w./-]+)'}
  cause: The node {node} may not {verb} {resource}. A node may read only what it and its own pods need.
  fix: Give what uses the node's credentials a service account of its own, with a ClusterRole.
  noisy: true
- name: user-forbidden
  match: {regex: 'User \\*"(?<user>[^"\\]+)\\*" cannot (?<verb>\w+) resource \\*"(?<resource>[^"\\]+)'}
  cause: The user {user} may not {verb} {resource}.
  fix: Bind a role that allows it.
  noisy: true
- name: not-allowed
  match: {regex: '^(?<what>\S+ may not \w+ \S+) in '}
  cause: No role allows it, so {what}.
  fix: Bind a role that allows it. A new version may need more than the old one had.
- name: namespace-terminating
  match: {regex: 'unable to create new content in namespace (?<name>\S+) because it is being terminated'}
  cause: The Namespace {name} is still being deleted, so nothing can be made in it.
  fix: Wait until it is gone, and see what holds it if it stays.
  noisy: true

- name: finalizer-stands
  match: {regex: '^waits for a controller to remove its finalizer (?<name>\S+)'}
  cause: The {subject} is held by the finalizer {name}, which no controller has removed.
  fix: Remove an operator's objects before the operator. If it is gone for good, take the finalizer off by hand.
- name: still-in-use
  match: {regex: '^still uses it, and is not being deleted'}
  cause: The {subject} still uses what is being deleted.
  fix: Delete that first.
- name: slow-to-end
  match: {regex: '^still runs, within a grace period of (?<time>\w+)'}
  cause: The {subject} has not ended on its signal, and has {time} to do so.
  fix: Have it end on SIGTERM, or shorten terminationGracePeriodSeconds or its preStop hook.

- name: balancer-without-address
  match: {regex: '^is a LoadBalancer, and has been given no address'}
  cause: The {subject} is a LoadBalancer, and nothing has given it an address.
  fix: Make it a ClusterIP or a NodePort, or run a load balancer that can serve its ports.
- name: service-selects-nothing
  match: {regex: '^selects (?<labels>\S+), and no pod or workload'}
  cause: The {subject} selects {labels}, and no pod has those labels.
  fix: Make its selector and the pods' labels agree, or install what should be behind it.
- name: service-port
  match: {regex: '^(?<what>is asked on port \d+, which it does not have|sends to the target port \S+, which none of its pods declares)'}
  cause: The {subject} {what}.
  fix: Make the caller's port, the Service's ports and the container's port agree.
- name: scaled-to-zero
  match: {regex: '^is scaled to zero'}
  cause: The {subject} is scaled to zero, so nothing answers behind its Service.
  fix: Scale it up again.
- name: firewall-drops
  match: {regex: '^has dropped packets by the rule (?<rule>.+)'}
  cause: 'The {subject} drops this traffic, by the rule `{rule}`.'
  fix: Remove the rule, or let the cluster's own traffic through before it.
- name: pod-addresses-used-up
  match: no IP addresses available in range set
  cause: The node's range of pod addresses is used up.
  fix: Remove the reservations of pods that are gone from /var/lib/cni/networks, or give the node a larger range.
  noisy: true
- name: pod-network-not-set-up
  match: {regex: '^(?:is not Ready|NetworkNotReady): .*(?:cni plugin not initialized|cni config uninitialized)'}
  cause: The node has no pod network, since the runtime finds no CNI configuration.
  fix: See that the network plugin's pod runs there, and writes to the folder that the runtime reads.
- name: port-taken
  match: {regex: 'provided port is already allocated|provided IP is already allocated'}
  cause: Another Service holds the node port or the address that this one asks for.
  fix: Remove the other Service first, or let the API choose.
- name: address-in-use
  match: {regex: 'bind: [Aa]ddress (?:already )?in use'}
  cause: Another process already listens on the port.
  fix: Stop the other one first. A pod on the host's network needs a rollout that ends the old pod before the new one starts.
  noisy: true

- name: claim-without-class
  match: {regex: '^has no StorageClass, and no free volume'}
  cause: The {subject} has no StorageClass, and no free volume fits it.
  fix: Name a class, mark one as the default, or create a volume for it.
- name: class-without-volume
  match: {regex: '^has no provisioner, and no free volume'}
  cause: The {subject} makes no volumes, and none that is free fits the claim.
  fix: Create a volume of that class, with the claim's size and access modes.
- name: provisioner-silent
  match: {regex: '^has the provisioner (?<name>\S+), which has not answered'}
  cause: The provisioner {name} of the {subject} has made no volume.
  fix: See that it is installed and runs. A provisioner that was built into Kubernetes may have moved to a CSI driver.
- name: volume-released
  match: {regex: '^is \w+, and still belongs to another claim'}
  cause: The {subject} still belongs to an earlier claim, so the new one cannot have it.
  fix: Remove the uid from its claimRef, and keep claims from being made again at an upgrade.
- name: volume-on-another-node
  match: {regex: '^is tied to (?<where>.+)'}
  cause: The {subject} is tied to {where}.
  fix: Bring that node back under its old name and labels, or move the data to a new volume.
- name: csi-driver-missing
  match: {regex: 'driver name (?<name>\S+) not found in the list of registered CSI drivers'}
  cause: The CSI driver {name} has not registered with the node's kubelet.
  fix: See that the driver's pod runs there, and uses the kubelet's folder.
  noisy: true
- name: host-path-missing
  match: {regex: 'hostPath type check failed: (?<what>.+)'}
  cause: 'The node lacks a path that the pod mounts: {what}.'
  fix: Use the path of this distro and version, or create it on the node.
  noisy: true
- name: claim-cannot-change
  match: {regex: 'only dynamically provisioned pvc can be resized|spec is immutable after creation|field can not be less than'}
  cause: The claim cannot be changed in this way once it has been made.
  fix: Keep its earlier class and size in the values, or make a new claim and copy the data.
- name: disk-full
  match: {regex: '[Nn]o space left on device'}
  cause: A disk or a volume is full.
  fix: Free some space, or make it larger.
- name: evicted
  match: {regex: '^is Failed and not ready. Evicted (?<why>.+)'}
  cause: 'The kubelet has evicted the {subject}: {why}'
  fix: Raise the limit that it names, or free that resource on the node.

- name: helm-stored-api-removed
  match: [no matches for kind, current release manifest]
  cause: The stored Helm release holds an API that this Kubernetes no longer serves.
  fix: Upgrade the chart before the hop, or rewrite the release with mapkubeapis.
- name: api-removed
  match: {regex: 'no matches for kind .* in version \\?"(extensions|apps|batch|policy|autoscaling|[\w.]+\.k8s\.io)/v\d(alpha|beta)\d'}
  cause: The manifest uses an API version that this Kubernetes does not serve.
  fix: Change its apiVersion to the current one.
- name: crd-missing
  match: {regex: '(?m)no matches for kind \S+(?: in version \\*"[\w-]+\.|$)|failed to list .*could not find the requested resource'}
  cause: The cluster serves no such kind. Its CustomResourceDefinition is not installed, or its name is mistyped.
  fix: Apply the CRD's manifest, and wait until it is established.
- name: crd-stored-version
  match: [status.storedVersions, Invalid]
  cause: The new CRD drops a version in which objects are still stored.
  fix: Migrate the objects, and then trim status.storedVersions.
- name: helm-operation-pending
  match: {regex: 'another operation .* is in progress'}
  cause: An earlier Helm ended in mid-operation and left the release pending.
  fix: Roll the release back, or mark its last revision failed.
- name: helm-left-pending
  match: {regex: '^was left (?<status>\S+) at revision'}
  cause: A Helm that ended in mid-operation has left the {subject} {status}.
  fix: Roll the release back, or mark its last revision failed.
- name: helm-deleted
  match: {regex: '^deleted it, since (?<why>.+)'}
  cause: The {subject} deleted it, since {why}.
  fix: 'Keep it in the chart, or annotate it with `helm.sh/resource-policy: keep` before the upgrade.'
- name: helm-not-owner
  match: {regex: '(?<kind>\w+) \\*"(?<name>[^"\\]+)\\*" in namespace \S+ exists and cannot be imported into the current release'}
  cause: The {kind} {name} exists already, and does not belong to this Helm release.
  fix: Give it the release's label and annotations, pass `--take-ownership`, or delete it first.
- name: helm-never-deployed
  match: has no deployed releases
  cause: The release has no deployed revision for Helm to upgrade from.
  fix: Uninstall it and install it again, or mark its last revision deployed.
- name: helm-values-refused
  match: "values don't meet the specifications of the schema"
  cause: The values do not fit the schema of the new chart.
  fix: Rename or remove the values that the message lists.
- name: helm-template-fails
  match: {regex: '(?:execution error at \(|template: |YAML parse error on |parse error at \()(?<file>[\w.-]+/\S*templates/[^\s:]+)'}
  cause: The chart's template {file} does not render with these values.
  fix: Give the value that it asks for. With `--reuse-values`, the new chart's defaults are not used.
- name: helm-release-too-large
  match: [sh.helm.release, {regex: 'Too long|[Rr]equest entity too large'}]
  cause: The release does not fit into the Secret in which Helm stores it.
  fix: Leave large files out with .helmignore, or move the CRDs to a chart of their own.
- name: field-immutable
  match: {regex: '(?<kind>\w+)(?:\.[\w.]+)? \\*"(?<name>[^"\\]+)\\*" is invalid: \[?(?<field>[\w.\[\]]+): (?:Invalid value|Forbidden).*(?:field is immutable|may not change once set|cannot change roleRef|updates to statefulset spec|updates to \w+ are forbidden)'}
  cause: The change is to {field} of the {kind} {name}, which is immutable.
  fix: Delete the object and upgrade again, orphaning its pods if they must stay, or keep the field as it was.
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
  cause: The program does not know one of its settings, which is mistyped or which this version has removed.
  fix: Correct the setting. A component's can be removed before the hop or at it, with `args` or `config`.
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
  cause: The kubelet restarted the container for a change in its definition. After a hop, the new kubelet hashes it differently.
  fix: Drain the node before the hop, or accept one restart.
- name: killed-by-probe
  match: {regex: 'failed (liveness|startup) probe'}
  cause: The kubelet ends the container, since its liveness or startup probe fails.
  fix: See why the probe gets no answer, or give the container longer to start.
- name: readiness-probe-fails
  match: {regex: '^Unhealthy: Readiness probe (?:failed|errored)'}
  cause: The pod runs, but its readiness probe fails.
  fix: See that the probe asks the port and the path of this version, and what the container waits for.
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
  cause: The kubelet refused to admit the pod. After each restart it admits all its pods again.
  fix: Restore the node's label or resources, and delete the failed pods.
- name: cni-plugin-missing
  match: {regex: 'failed to find plugin|incompatible CNI versions'}
  cause: The CNI plugins are not where the runtime looks, or are of another version.
  fix: Use a stable plugin folder, correct any containerd template, and restart the plugin's pods.
- name: unschedulable
  match: {regex: '0/\d+ nodes are available(?::? (?<why>.+?)\.(?: |$))?'}
  cause: 'No node can take the pod: {why}.'
  fix: Change what the pod asks for, or uncordon, add or relabel a node.
- name: node-cordoned
  match: {regex: '^is marked unschedulable'}
  cause: The {subject} was cordoned.
  fix: See whether a drain or an upgrade Job ended early, and uncordon it.
- name: unit-stopped
  match: {regex: '^is (?:inactive|failed) \('}
  cause: The {subject} is stopped, and systemd is not starting it again.
  fix: Start it, and see that it is enabled.
- name: program-frozen
  match: {regex: '^has been stopped by a signal'}
  cause: The process {subject} is frozen by a signal, though its unit is active.
  fix: Send it SIGCONT, or restart it.
- name: fault-stands
  match: {regex: '^has a fault that a step has not undone: (?<what>.+)'}
  cause: The {subject} is still {what}.
  fix: Undo the fault with `heal` before this step.
- name: kubelet-state-unreadable
  match: {regex: 'could not restore state from checkpoint|[Cc]heckpoint is corrupted'}
  cause: The kubelet cannot use a state file that was written by its earlier version or under earlier settings.
  fix: Drain the node, delete the file that the line names, and start the kubelet again.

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
  match: {regex: '[Ll]eaderelection lost'}
  cause: The server could not renew its lease in time, and exited. A busy host or a restart of etcd does that.
  fix: If it keeps happening, give the host more cores or run less beside this.
- name: etcd-quota
  match: {regex: 'database space exceeded|^has the alarm NOSPACE'}
  cause: etcd has outgrown its quota and raised the alarm NOSPACE, so it takes no writes.
  fix: Raise quota-backend-bytes, or compact and defragment it. Then run `etcdctl alarm disarm`.
- name: decryption-fails
  match: {regex: 'no matching key was found|no matching prefix found|invalid padding on input|identity transformer tried to read encrypted data'}
  cause: The API server cannot decrypt what is stored, since its encryption config lacks the key or the key's name that wrote it.
  fix: Put the earlier key back under its earlier name, and rewrite the objects before you remove it.
- name: etcd-request-too-large
  match: {regex: 'etcdserver: request is too large|trying to send message larger than max'}
  cause: The object is larger than etcd takes in one request.
  fix: Make the object smaller, or raise etcd's max-request-bytes.
- name: etcd-data-damaged
  match: {regex: 'walpb: crc mismatch|wal: (?:crc mismatch|file not found|max entry size limit exceeded)|cannot open database|invalid database|failed to recover v3 backend'}
  cause: etcd's data on this server is damaged.
  fix: Remove this member and join it again, or restore a snapshot.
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

- name: object-invalid
  match: {regex: '(?<kind>\w+)(?:\.[\w.]+)? \\*"(?<name>[^"\\]+)\\*" is invalid: (?<why>.+)'}
  cause: 'The API refuses the {kind} {name} as invalid: {why}'
  fix: Correct that field. A newer Kubernetes or CRD may validate what an older one took.
  noisy: true
