//! Any text may be a scenario: its YAML, its matrix, its references, and the versions and selectors in it.
#![no_main]
#![allow(dead_code, unused_imports, reason = "only the reading half is fuzzed")]

#[path = "../../../harness/src/object.rs"]
mod object;
#[path = "../../../harness/src/version.rs"]
mod version;
#[path = "../../../harness/src/yaml/mod.rs"]
mod yaml;

#[path = "../../../harness/src/scenario"]
mod scenario {
    mod axis;
    pub mod matrix;
    pub mod references;
    pub mod selector;
}

use scenario::matrix::Matrix;
use scenario::references::Scope;
use yaml::{Node, Problem, Source};

fn read_each_value(node: &Node) {
    if let Ok(version) = yaml::read::<version::Version>(node) {
        assert_eq!(version.to_string().parse(), Ok(version));
    }
    let _ = yaml::read::<version::Wanted>(node);
    let _ = yaml::read::<scenario::selector::Selector>(node).map(|selector| selector.matches(&node.as_manifest()));
    let items = if let yaml::Content::List(items) = &node.content { &items[..] } else { &[] };
    items.iter().chain(node.entries().iter().map(|(_, value)| value)).for_each(read_each_value);
}

fn expand(root: &Node) -> Result<(), Problem> {
    read_each_value(root);
    let vars = root
        .get("vars")
        .map_or(&[][..], Node::entries)
        .iter()
        .map(|(name, value)| (name.flow(), value.clone()))
        .collect();
    for point in Matrix::read(root)?.points(root)?.iter().take(2) {
        Scope { matrix: point, vars: &vars, environment: &Default::default(), values: &Default::default() }
            .resolve(root)?
            .as_typed();
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("it.yaml", text);
    for root in source.documents().unwrap_or_default() {
        let refusal = expand(&root).err().unwrap_or(Problem::at(root.span, "any place can be shown"));
        assert!(source.explain(refusal).0.contains("it.yaml"));
    }
});
