//! The facts about k3s.

use super::{DistroFacts, Weight};

pub static FACTS: DistroFacts = DistroFacts {
    name: "k3s",
    revision: Some("k3s"),
    lines: None,
    has_commit_builds: true,
    has_upgrade_image: true,
    program: Some("k3s"),
    program_is_every_component: true,
    needs_container_runtime: false,
    weight: Weight { cores_for_each_server: 1, cores_for_each_agent: 0, gibibytes_for_each_node: 1 },
};
