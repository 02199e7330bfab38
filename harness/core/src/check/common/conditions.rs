//! The types of condition that objects get. No schema lists them, and most appear only when something is wrong.

use crate::base::object::Object;
use crate::history::State;

/// Each built-in kind, and the conditions that Kubernetes gives it.
const BUILT_IN: [(&str, &str); 13] = [
    ("Deployment", "Available Progressing ReplicaFailure"),
    ("ReplicaSet", "ReplicaFailure"),
    ("StatefulSet", ""),
    ("DaemonSet", ""),
    ("Job", "Complete Failed FailureTarget SuccessCriteriaMet Suspended"),
    ("Node", "Ready MemoryPressure DiskPressure PIDPressure NetworkUnavailable"),
    (
        "Pod",
        "Ready ContainersReady Initialized PodScheduled PodReadyToStartContainers DisruptionTarget PodResizePending \
         PodResizeInProgress",
    ),
    (
        "Namespace",
        "NamespaceDeletionDiscoveryFailure NamespaceDeletionContentFailure NamespaceDeletionGroupVersionParsingFailure \
         NamespaceContentRemaining NamespaceFinalizersRemaining",
    ),
    (
        "PersistentVolumeClaim",
        "Resizing FileSystemResizePending ControllerResizeError NodeResizeError ModifyingVolume ModifyVolumeError",
    ),
    (
        "CustomResourceDefinition",
        "Established NamesAccepted NonStructuralSchema Terminating KubernetesAPIApprovalPolicyConformant",
    ),
    ("CertificateSigningRequest", "Approved Denied Failed"),
    ("HorizontalPodAutoscaler", "AbleToScale ScalingActive ScalingLimited"),
    ("PodDisruptionBudget", "DisruptionAllowed"),
];

/// The conditions that controllers of other kinds commonly use.
const CONVENTIONAL: &str = "Ready Available Progressing Reconciling Complete Failed Failure Error Degraded Stalled";

/// Whether objects of a kind can have this condition. `key` is what the history files them under.
pub fn is_known(state: &State, key: &str, condition: &str) -> bool {
    let kind = state.ever(key).next().map_or("", |seen| seen.object.text("/kind"));
    let listed = BUILT_IN.iter().find(|(own, _)| *own == kind).map_or(CONVENTIONAL, |(_, listed)| listed);
    listed.split_whitespace().any(|name| name.eq_ignore_ascii_case(condition))
        || state.ever(key).any(|seen| seen.object.condition(condition).is_some())
}
