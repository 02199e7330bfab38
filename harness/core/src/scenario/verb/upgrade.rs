//! `upgrade`: takes nodes to other versions or settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::controller::Controller;
use super::{Deadline, Facets, Placement};
use crate::base::version::Wanted;
use crate::base::{DistroName, Reach};
use crate::scenario::cluster::{Args, Cis};
use crate::scenario::pasted::OrFile;
use crate::scenario::validate::{Known, distros_with};
use crate::values::{Documents, NodeNames};
use crate::yaml::{OneOrMany, Problem, Span, Spanned, Validation, require};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Upgrade|to", deny_unknown_fields)]
pub struct Upgrade {
    /// The version to go to. A list makes a hop to each in turn. Without it, only settings change.
    #[serde(default)]
    pub to: OneOrMany<Spanned<Wanted>>,
    /// How the nodes get there: by the installer, by system-upgrade-controller, or by new nodes.
    #[serde(default)]
    pub method: Method,
    /// Whether each node's pods are evicted before its hop. Default: `true` for `replace`, and otherwise `false`.
    pub drain: Option<bool>,
    /// The nodes to upgrade. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// Changes to each node's config. Maps merge, a list replaces the one before it, and null removes a key.
    #[serde(default)]
    #[schemars(with = "OrFile<Map<String, Value>>")]
    pub config: Map<String, Value>,
    /// Changes to the arguments of components. A list replaces the component's earlier one, and null removes it.
    #[serde(default)]
    pub args: Args,
    /// The CIS settings from this hop on. Default: as before.
    pub cis: Option<Cis>,
    /// Image names or archives that each node gets just before its own hop.
    #[serde(default)]
    pub images: OneOrMany<Spanned<String>>,
    /// For `suc`: the controller to install first. Default: the one that the cluster has, or else a release that fits
    /// it.
    pub controller: Option<Controller>,
    /// For `suc`: your own Plans, which make one hop. Default: Plans that hopcheck generates.
    #[serde(default)]
    pub plans: Documents,
}

impl Upgrade {
    /// Whether it asks for anything besides a version.
    pub fn changes_settings(&self) -> bool {
        !self.config.is_empty() || !self.args.is_empty() || self.cis.is_some() || !self.images.is_empty()
    }

    /// Whether Plans do all of it, so that hopcheck has nothing to put on a node.
    fn is_only_by_plans(&self) -> bool {
        let has_build = self.to.iter().any(|to| matches!(to.value, Wanted::Image(_)));
        self.method == Method::Suc && !self.changes_settings() && !has_build
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    #[default]
    InPlace,
    Suc,
    Replace,
}

pub fn facets(upgrade: &Upgrade) -> Facets<'_> {
    Facets {
        deadline: Deadline::Hops(upgrade.to.len().max(1)),
        placement: Placement::StepOnly,
        reach: if upgrade.is_only_by_plans() { Reach::Api } else { Reach::OwnNodes },
        takes_for: false,
        may_change_cluster: true,
        may_precede_checkpoint: false,
        nodes: &upgrade.nodes,
        versions: &upgrade.to,
        controller: upgrade.controller.as_ref(),
        manifests: &upgrade.plans,
        values: &[],
        chart: None,
        checks: &[],
    }
}

pub fn title_detail(upgrade: &Upgrade) -> String {
    upgrade.to.iter().map(|to| to.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn validate(upgrade: &Upgrade, known: &mut Known<'_>, span: Span) -> Validation {
    require(
        upgrade.changes_settings() || !upgrade.to.is_empty(),
        span,
        "this upgrade changes nothing",
        "give `to`, `config`, `args`, `cis` or `images`",
    )?;
    if upgrade.method == Method::Suc {
        validate_suc(upgrade, known.distro(), span)?;
    } else {
        let is_plain = upgrade.controller.is_none() && upgrade.plans.is_empty();
        require(is_plain, span, "`controller` and `plans` belong to `method: suc`", "add `method: suc`")?;
    }
    if upgrade.method == Method::Replace {
        known.add_replacements(upgrade.to.len().max(1));
    }
    Ok(())
}

fn validate_suc(upgrade: &Upgrade, distro: DistroName, span: Span) -> Validation {
    if !distro.facts().has_upgrade_image {
        let others = distros_with(|facts| facts.has_upgrade_image).join(" or ");
        let problem = Problem::at(span, "upstream Kubernetes has no upgrade image for Plans");
        return Err(problem.fix(format!("set `distro` to {others}, or use another method")));
    }
    require(!upgrade.to.is_empty(), span, "Plans need a version to be judged by", "give `to`")?;
    let has_commit = upgrade.to.iter().any(|to| matches!(to.value, Wanted::Commit(_)));
    require(!has_commit, span, "a build by commit has no upgrade image", "use `method: in-place`")?;
    let has_file = upgrade.to.iter().any(|to| matches!(to.value, Wanted::File(_)));
    require(!has_file, span, "a Plan cannot install a file", "give the build as {image: NAME}, or use another method")?;
    require(
        upgrade.plans.is_empty() || upgrade.to.len() == 1,
        span,
        "your own Plans make one hop",
        "use a step for each hop",
    )
}
