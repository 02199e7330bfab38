//! The facts about RKE2.

use super::DistroFacts;

pub static FACTS: DistroFacts = DistroFacts {
    name: "rke2",
    revision: Some("rke2r"),
    lines: None,
    has_commit_builds: true,
    has_upgrade_image: true,
    program: Some("rke2"),
    program_is_every_component: false,
};
