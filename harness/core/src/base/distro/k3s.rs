//! The facts about k3s.

use super::DistroFacts;

pub static FACTS: DistroFacts = DistroFacts {
    name: "k3s",
    revision: Some("k3s"),
    lines: None,
    has_commit_builds: true,
    has_upgrade_image: true,
    program: Some("k3s"),
    program_is_every_component: true,
};
