//! The facts about RKE2.

use super::{DistroFacts, Weight};

pub static FACTS: DistroFacts = DistroFacts {
    name: "rke2",
    revision: Some("rke2r"),
    revision_pattern: Some(r"rke2r\d{1,4}"),
    commit_prefix: Some("dev."),
    last_line_with_bare_commits: Some((1, 25)),
    example_version: "v1.33.4+rke2r1",
    lines: None,
    newest_line: (1, 36),
    has_commit_builds: true,
    config_keys: Some(include_str!("../../../config-keys/rke2.txt")),
    has_sqlite: false,
    has_upgrade_image: true,
    program: Some("rke2"),
    program_is_every_component: false,
    runs_components_from_images: true,
    is_isolated_by_default: false,
    starter_hop: ["v1.35", "v1.36"],
    needs_container_runtime: false,
    takes_addons: false,
    weight: Weight { cores_for_each_server: 1, cores_for_each_agent: 1, gibibytes_for_each_node: 3 },
};
