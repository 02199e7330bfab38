//! The distros that a scenario can name, and the facts about each that need no cluster.

mod k3s;
mod kubernetes;
mod rke2;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum DistroName {
    #[default]
    Kubernetes,
    K3s,
    Rke2,
}

/// What validation, checks and planning must know of a distro.
pub struct DistroFacts {
    pub name: &'static str,
    /// What a release has after its `+`, before the number: `k3s` in v1.33.4+k3s1.
    pub revision: Option<&'static str>,
    /// A regular expression for all that a release has after its `+`.
    pub revision_pattern: Option<&'static str>,
    /// What a build by commit has after its `+`, before the hash.
    pub commit_prefix: Option<&'static str>,
    /// The last minor line whose builds by commit are spelled `-dev+HASH` instead.
    pub last_line_with_bare_commits: Option<(u32, u32)>,
    /// A version as this distro spells it, for messages.
    pub example_version: &'static str,
    /// The minor lines that hopcheck can run, if it cannot run them all.
    pub lines: Option<std::ops::Range<(u32, u32)>>,
    /// The newest minor line whose source or behaviour hopcheck has been held against.
    pub newest_line: (u32, u32),
    /// Whether a build can be installed by its commit, or from a file or an image.
    pub has_commit_builds: bool,
    /// The table of the keys of its config.yaml, if it has that file. A distro that has it also has split roles,
    /// external datastores and an installer that reads variables.
    pub config_keys: Option<&'static str>,
    /// Whether a lone server keeps its data in SQLite, unless it is asked for etcd.
    pub has_sqlite: bool,
    /// Whether it publishes an image for the Plans of system-upgrade-controller.
    pub has_upgrade_image: bool,
    /// The distro's own program, which reports the release's version exactly.
    pub program: Option<&'static str>,
    /// Whether that one program is all the Kubernetes components.
    pub program_is_every_component: bool,
    /// Whether the Kubernetes components come in images of their own, whose versions can differ from the release's.
    pub runs_components_from_images: bool,
    /// Whether its nodes have no way out unless the scenario says `network: open`.
    pub is_isolated_by_default: bool,
    /// The versions from which and to which the scenario of `hopcheck new` hops.
    pub starter_hop: [&'static str; 2],
    /// Whether a node must already have containerd and runc, because the distro brings none.
    pub needs_container_runtime: bool,
    /// Whether it takes `cluster.addons`. The others choose their add-ons by their own settings.
    pub takes_addons: bool,
    pub weight: Weight,
}

/// What a cluster of containers takes of its host. It needs one core more than its nodes do.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub cores_for_each_server: usize,
    pub cores_for_each_agent: usize,
    pub gibibytes_for_each_node: u64,
}

impl DistroFacts {
    /// Says that hopcheck may not fit this minor line, if that is newer than any it knows.
    pub fn novelty_warning(&self, line: (u32, u32)) -> Option<String> {
        let (name, (major, minor)) = (self.name, self.newest_line);
        (line > self.newest_line).then(|| {
            format!("hopcheck knows {name} up to {major}.{minor}, so a failure on {}.{} may be its own", line.0, line.1)
        })
    }
}

impl DistroName {
    pub const ALL: [Self; 3] = [Self::Kubernetes, Self::K3s, Self::Rke2];

    pub fn facts(self) -> &'static DistroFacts {
        match self {
            Self::Kubernetes => &kubernetes::FACTS,
            Self::K3s => &k3s::FACTS,
            Self::Rke2 => &rke2::FACTS,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.facts().name
    }

    /// The facts of the distro whose own program has this name.
    pub fn of_program(program: &str) -> Option<&'static DistroFacts> {
        Self::ALL.into_iter().map(Self::facts).find(|facts| facts.program == Some(program))
    }
}

impl fmt::Display for DistroName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
