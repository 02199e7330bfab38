//! The facts about upstream Kubernetes.

use super::{DistroFacts, Weight};

pub static FACTS: DistroFacts = DistroFacts {
    name: "kubernetes",
    revision: None,
    revision_pattern: None,
    commit_prefix: None,
    last_line_with_bare_commits: None,
    example_version: "1.33.4",
    lines: Some((1, 20)..(2, 0)),
    newest_line: (1, 34),
    has_commit_builds: false,
    config_keys: None,
    has_sqlite: false,
    has_upgrade_image: false,
    program: None,
    program_is_every_component: false,
    runs_components_from_images: false,
    is_isolated_by_default: true,
    starter_hop: ["1.32.3", "1.33.4"],
    needs_container_runtime: true,
    takes_addons: true,
    weight: Weight { cores_for_each_server: 1, cores_for_each_agent: 0, gibibytes_for_each_node: 1 },
};
