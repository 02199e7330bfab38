//! The keys of each verb.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::cluster::{Args, Cis};
use crate::base::version::Wanted;
use crate::base::{Role, Selinux};
use crate::values::{Argument, Command, Documents, Name, NodeNames, Operation, Pattern, Selector, Time, yes};
use crate::yaml::{Manifest, OneOrMany, Spanned};

/// Changes objects by one of `merge`, `strategic` and `json`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Patch {
    pub kind: String,
    pub api_version: Option<String>,
    pub name: Option<String>,
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    /// A JSON merge patch.
    pub merge: Option<Manifest>,
    /// A strategic merge patch.
    pub strategic: Option<Manifest>,
    /// A list of JSON Patch operations.
    pub json: Option<Manifest>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Delete {
    pub kind: String,
    pub api_version: Option<String>,
    pub name: Option<String>,
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    /// Wait until the objects are gone.
    #[serde(default = "yes")]
    pub wait: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Exec|run", deny_unknown_fields)]
pub struct Exec {
    pub run: Command,
    /// The first server, unless nodes or pods are given.
    #[serde(default)]
    pub nodes: NodeNames,
    /// A pod's name.
    pub pod: Option<String>,
    /// Runs it in every pod with these labels.
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    pub container: Option<String>,
    /// The exit code that it must end with.
    #[serde(default)]
    pub exit: u8,
    /// Text that it must print.
    pub output: Option<Pattern>,
    /// Run it again until it ends as asked or the deadline passes.
    #[serde(default)]
    pub retry: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Upgrade|to", deny_unknown_fields)]
pub struct Upgrade {
    /// A version or channel, or a list of hops. Omit it to change only settings.
    #[serde(default)]
    #[schemars(with = "OneOrMany<String>")]
    pub to: OneOrMany<Spanned<Wanted>>,
    #[serde(default)]
    pub method: Method,
    /// Evict each node's pods first. `replace` drains unless told not to.
    pub drain: Option<bool>,
    #[serde(default)]
    pub nodes: NodeNames,
    /// Merged into each node's config; null removes a key.
    #[serde(default)]
    pub config: Map<String, Value>,
    #[serde(default)]
    pub args: Args,
    pub cis: Option<Cis>,
    /// For `suc`: the controller to install first.
    pub controller: Option<Controller>,
    /// For `suc`: your own Plans instead of generated ones.
    #[serde(default)]
    pub plans: Documents,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    #[default]
    InPlace,
    Suc,
    Replace,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Join|role", deny_unknown_fields)]
pub struct Join {
    /// The node gets the next free name of its role. `cluster.nodes` may hold settings for it.
    pub role: Role,
    /// The first server's version, unless given.
    #[schemars(with = "Option<String>")]
    pub version: Option<Spanned<Wanted>>,
    #[serde(default)]
    pub config: Map<String, Value>,
    #[serde(default)]
    pub args: Args,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Remove|nodes", deny_unknown_fields)]
pub struct Remove {
    pub nodes: NodeNames,
    #[serde(default = "yes")]
    pub drain: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Units|unit", deny_unknown_fields)]
pub struct Units {
    /// A systemd unit, or a component that runs inside the distro's unit.
    pub unit: String,
    /// Every node that has the unit, unless given.
    #[serde(default)]
    pub nodes: NodeNames,
    /// Wait until the unit is active, or has stopped.
    #[serde(default = "yes")]
    pub wait: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "SelinuxMode|mode", deny_unknown_fields)]
pub struct SelinuxMode {
    pub mode: Selinux,
    #[serde(default)]
    pub nodes: NodeNames,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Controller|version", deny_unknown_fields)]
pub struct Controller {
    /// A release, such as v0.13.4.
    pub version: Option<Spanned<String>>,
    /// Also apply the release's crd.yaml, where it has one.
    #[serde(default = "yes")]
    pub crd: bool,
    /// Your own manifests instead of a release.
    #[serde(default)]
    pub manifests: Documents,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helm {
    pub release: Name,
    pub namespace: Option<Name>,
    /// A path beside this file, a name in `repo`, an `oci://` reference or a URL.
    pub chart: Option<Spanned<String>>,
    /// The URL of a chart repository, or a folder beside this file that holds an index.yaml.
    pub repo: Option<Spanned<String>>,
    pub version: Option<String>,
    #[serde(default)]
    pub values: Documents,
    /// Roll back to this revision instead; 0 is the previous one.
    pub rollback: Option<u32>,
    #[serde(default = "yes")]
    pub hooks: bool,
    /// Wait for the release's workloads.
    #[serde(default = "yes")]
    pub wait: bool,
    /// Further arguments for Helm.
    #[serde(default)]
    pub args: Vec<Argument>,
}

/// The chart repositories of Rancher that `repo` can name by one word.
pub const RANCHER_CHANNELS: [&str; 3] = ["latest", "stable", "alpha"];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Rancher|version", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rancher {
    pub version: String,
    /// `latest`, `stable`, `alpha`, or a repository as for `helm`.
    pub repo: Option<Spanned<String>>,
    #[serde(default)]
    pub values: Documents,
    #[serde(default = "yes")]
    pub hooks: bool,
    /// A version of cert-manager, or `false` to install none.
    pub cert_manager: Option<CertManager>,
    /// Chart versions that system releases must reach, such as `{fleet: 102.1.1+up0.7.1}`.
    #[serde(default)]
    pub releases: IndexMap<String, String>,
    /// How long all must stay settled: Rancher starts on its charts some time after it is ready.
    pub quiet: Option<Time>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "CertManager|version", deny_unknown_fields)]
pub struct CertManager {
    pub version: String,
    pub repo: Option<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Webhook {
    pub name: Spanned<Name>,
    #[serde(default, rename = "type")]
    pub kind: WebhookType,
    /// Such as `namespaces` or `deployments.apps`.
    pub resources: OneOrMany<String>,
    /// Create and update, unless given.
    #[serde(default)]
    pub operations: OneOrMany<Operation>,
    /// Only objects with these labels.
    pub selector: Option<Selector>,
    #[serde(default)]
    pub failure_policy: FailurePolicy,
    #[serde(default)]
    pub behaviour: Behaviour,
    /// How long the API server waits for it: 1s to 30s, and 10s unless given.
    pub timeout: Option<Spanned<Time>>,
    /// Where its pod may run.
    #[serde(default)]
    pub nodes: NodeNames,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookType {
    #[default]
    Validating,
    /// Annotates what it allows.
    Mutating,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FailurePolicy {
    #[default]
    Fail,
    Ignore,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Behaviour {
    #[default]
    Allow,
    Deny,
    Hang,
    Down,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Victim|unit", deny_unknown_fields)]
pub struct Victim {
    /// A systemd unit, or a component that runs inside the distro's unit.
    pub unit: String,
    /// Every node that has the unit, unless given.
    #[serde(default)]
    pub nodes: NodeNames,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Machines|nodes", deny_unknown_fields)]
pub struct Machines {
    pub nodes: NodeNames,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Partition|nodes", deny_unknown_fields)]
pub struct Partition {
    pub nodes: NodeNames,
    /// All other nodes, unless given.
    #[serde(default)]
    pub from: NodeNames,
}

/// What the commands of an interrupted step are sent.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    #[serde(alias = "sigterm")]
    Term,
    #[serde(alias = "sigkill")]
    Kill,
}
