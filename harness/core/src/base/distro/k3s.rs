//! The facts about k3s.

use super::{DistroFacts, Weight};

pub static FACTS: DistroFacts = DistroFacts {
    name: "k3s",
    revision: Some("k3s"),
    revision_pattern: Some(r"k3s\.?\d{1,4}"),
    commit_prefix: Some("k3s-"),
    last_line_with_bare_commits: None,
    example_version: "v1.33.4+k3s1",
    lines: None,
    newest_line: (1, 36),
    has_commit_builds: true,
    config_keys: Some(include_str!("../../../config-keys/k3s.txt")),
    has_sqlite: true,
    has_upgrade_image: true,
    program: Some("k3s"),
    program_is_every_component: true,
    runs_components_from_images: false,
    is_isolated_by_default: false,
    starter_hop: ["v1.35", "v1.36"],
    needs_container_runtime: false,
    takes_addons: false,
    weight: Weight { cores_for_each_server: 1, cores_for_each_agent: 0, gibibytes_for_each_node: 1 },
};
