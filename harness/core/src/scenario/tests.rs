//! Properties of scenario files and of their matrices.

use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::yaml::{Invalid, Source};

const FRAGMENTS: [&str; 14] =
    [": ", "- ", "\n", "  ", "{", "]", "'", "*a", "&a ", "$(matrix.hop)", "é\u{1F600}", "null", "\t", "---\n"];

fn cells(text: &str, only: Value) -> Result<Vec<Cell>, Invalid> {
    ScenarioFile::parse(Source::new("it.yaml", text))?.cells(&serde_json::from_value(only).unwrap())
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_damaged_scenario_is_read_or_refused_by_name(edits in prop::collection::vec((0.0..1.0, 0..12_usize, 0..FRAGMENTS.len()), 1..4)) {
        let mut text: Vec<char> = include_str!("../../../manifests/starter-scenario.yaml")
            .replace("DISTRO", "kubernetes").replace("FROM", "1.32.3").replace("TARGET", "1.33.4").chars().collect();
        for (fraction, removed, fragment) in edits {
            let start = (fraction * text.len() as f64) as usize;
            text.splice(start..(start + removed).min(text.len()), FRAGMENTS[fragment].chars());
        }
        if let Err(Invalid(refusal)) = cells(&String::from_iter(text), json!({})) {
            prop_assert!(refusal.starts_with("it.yaml:") && refusal.contains("help:"), "{}", refusal);
        }
    }

    #[test]
    fn a_matrix_is_its_product_less_what_is_excluded(sizes in prop::collection::vec(1..5_usize, 1..4), excluded in 0..4_usize, pick: prop::sample::Index) {
        let axes = sizes.iter().enumerate().map(|(axis, size)| (format!("a{axis}"), json!(Vec::from_iter(0..*size))));
        let text = json!({
            "hopcheck": 1, "name": "it", "cluster": {"version": "1.33.4"}, "steps": [{"exec": "a"}],
            "matrix": serde_json::Map::from_iter(axes), "exclude": [{"a0": excluded % sizes[0]}],
        }).to_string();
        let all = cells(&text, json!({})).unwrap();
        prop_assert_eq!(all.len(), sizes.iter().product::<usize>() / sizes[0] * (sizes[0] - 1));
        prop_assert_eq!(all.iter().map(Cell::folder_name).collect::<HashSet<_>>().len(), all.len());
        if !all.is_empty() {
            let cell = pick.get(&all);
            let again: Vec<_> = cells(&text, json!(cell.matrix())).unwrap().into_iter().map(|cell| cell.id).collect();
            prop_assert_eq!(again, [cell.id.clone()]);
        }
    }
}
