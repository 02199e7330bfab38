//! Any text may be a scenario or a manifest. It must become cells or objects, or be refused with the file's name.
#![no_main]

use hopcheck_core::base::version::Version;
use hopcheck_core::scenario::ScenarioFile;
use hopcheck_core::values::Selector;
use hopcheck_core::yaml::{self, Content, Node, Source};

/// Reads every value as a version and as a selector, since few inputs get as far as a valid scenario.
fn read_each_value(node: &Node) {
    if let Ok(version) = yaml::read::<Version>(node) {
        assert_eq!(version.to_string().parse(), Ok(version));
    }
    if let Ok(selector) = yaml::read::<Selector>(node) {
        selector.matches(&node.as_manifest());
    }
    let items = if let Content::List(items) = &node.content { &items[..] } else { &[] };
    items.iter().chain(node.entries().iter().map(|(_, value)| value)).for_each(read_each_value);
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let source = Source::new("it.yaml", text);
    source.documents().unwrap_or_default().iter().for_each(read_each_value);
    if let Err(refusal) = yaml::manifest::parse(&source) {
        assert!(refusal.0.starts_with("it.yaml"), "{refusal}");
    }
    match ScenarioFile::parse(source).and_then(|file| file.cells_without_files(&Default::default())) {
        Ok(cells) => cells.iter().take(2).for_each(|cell| drop(cell.resolved())),
        Err(refusal) => assert!(refusal.0.contains(".yaml") || refusal.0.contains("help:"), "{refusal}"),
    }
});
