//! The labels and names by which hopcheck knows its own objects, and those of the tools that it drives.

/// This label is on the objects that hopcheck makes to try the cluster. No check selects them.
pub const OWN_LABEL: &str = "hopcheck.local/own";

/// Every node has this image, so that hopcheck's own pods need no registry.
pub const BUSYBOX_IMAGE: &str = "hopcheck.local/busybox:1";

/// The Jobs by which a distro installs its packaged charts have names that start with this.
pub const CHART_JOB_PREFIX: &str = "helm-install-";

/// The names that system-upgrade-controller uses.
pub mod suc {
    pub const NAMESPACE: &str = "system-upgrade";
    /// This label is on the controller's own pods, and on its Jobs and theirs.
    pub const CONTROLLER_LABEL: &str = "upgrade.cattle.io/controller";
    pub const PLAN_LABEL: &str = "upgrade.cattle.io/plan";
    pub const NODE_LABEL: &str = "upgrade.cattle.io/node";
}
