//! The facts about upstream Kubernetes.

use super::DistroFacts;

pub static FACTS: DistroFacts = DistroFacts {
    name: "kubernetes",
    revision: None,
    lines: Some((1, 20)..(2, 0)),
    has_commit_builds: false,
    has_upgrade_image: false,
    program: None,
    program_is_every_component: false,
};
