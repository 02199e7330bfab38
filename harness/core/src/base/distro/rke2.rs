//! The facts about RKE2.

use super::{DistroFacts, Weight};

pub static FACTS: DistroFacts = DistroFacts {
    name: "rke2",
    revision: Some("rke2r"),
    lines: None,
    has_commit_builds: true,
    has_upgrade_image: true,
    program: Some("rke2"),
    program_is_every_component: false,
    needs_container_runtime: false,
    weight: Weight { cores_for_each_server: 1, cores_for_each_agent: 1, gibibytes_for_each_node: 3 },
};
