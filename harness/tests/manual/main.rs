//! Holds the manual to the program: every verb, check and key is explained and shown, and every link leads somewhere.
//!
//! With HOPCHECK_WRITE_MANUAL=1, the test of the generated tables writes them again.

mod page;
mod schema;
mod tables;

use std::path::Path;

use page::{Page, repository};
use schema::{Key, Schema};
use serde_json::json;
use tables::Tables;

const WRITE: &str = "HOPCHECK_WRITE_MANUAL";

fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems: Vec<_> = problems.into_iter().collect();
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

#[test]
fn the_generated_tables_are_current() {
    let (schema, pages) = (Schema::of_program(), Page::all());
    let tables = Tables::new(&schema, &pages);
    let stale = pages.iter().map(|page| (page, tables.refreshed(page))).filter(|(page, text)| page.text != *text);
    if std::env::var_os(WRITE).is_some() {
        stale.for_each(|(page, text)| std::fs::write(repository().join(&page.path), text).unwrap());
        return;
    }
    assert_none(stale.map(|(page, _)| format!("{} is stale; run `{WRITE}=1 cargo test --test manual`", page.path)));
}

#[test]
fn every_verb_check_and_key_has_a_description() {
    let schema = Schema::of_program();
    assert!(schema.verbs().len() >= 29 && schema.checks().len() >= 24 && schema.keys().count() >= 350);
    let bare = schema.keys().filter(|(_, key)| !key.description.ends_with('.'));
    assert_none(bare.map(|(map, key)| format!("`{}` of {map} needs a doc comment that ends in a period", key.name)));
}

#[test]
fn every_map_of_keys_has_a_table() {
    let (schema, pages) = (Schema::of_program(), Page::all());
    let tables = Tables::new(&schema, &pages);
    let missing = schema.maps.keys().filter(|map| tables.block_of_map(map).is_none());
    assert_none(missing.map(|map| format!("no page has the keys of {map}; see tests/manual/tables.rs")));
}

#[test]
fn every_verb_and_check_has_a_section_that_opens_with_prose_and_has_an_example() {
    let (schema, pages) = (Schema::of_program(), Page::all());
    let tables = Tables::new(&schema, &pages);
    let problem = |sort: &str, key: &Key| {
        let name = &key.name;
        let Some(block) = tables.block_of(sort, name) else {
            return Some(format!("no section has `<!-- generated: {sort} {name} -->`"));
        };
        let place = format!("{}#{}", block.page.path, block.section.anchor);
        if !block.page.opens_with_prose(&block.section) {
            return Some(format!("{place} must open with a sentence on what `{name}` is for"));
        }
        let examples = block.page.examples(block.section.body.clone());
        let is_shown = examples.iter().any(|example| schema.keys_in(example).contains(&key));
        (!is_shown).then(|| format!("{place} has no example of the {sort} `{name}`"))
    };
    let of_verbs = schema.verbs().iter().filter_map(|key| problem("verb", key));
    assert_none(of_verbs.chain(schema.checks().iter().filter_map(|key| problem("check", key))));
}

/// Keys that have the same name, type and description count as one, as `selector` of `pods` and of `jobs` do.
#[test]
fn every_key_is_in_an_example() {
    let schema = Schema::of_program();
    let examples: Vec<_> = Page::all().iter().flat_map(|page| page.examples(0..page.text.len())).collect();
    let shown: Vec<_> = examples.iter().flat_map(|example| schema.keys_in(example)).collect();
    let missing = schema.keys().filter(|(_, key)| !shown.contains(key));
    assert_none(missing.map(|(map, key)| format!("no `yaml` example in the manual uses `{}` of {map}", key.name)));
}

#[test]
fn an_editor_with_the_schema_accepts_every_example() {
    let validator = jsonschema::validator_for(&Schema::of_program().json).unwrap();
    let mut problems = Vec::new();
    for page in Page::all() {
        for example in page.examples(0..page.text.len()) {
            let mut scenario = json!({"hopcheck": 1, "name": "demo", "cluster": {"version": "1.33.4"}, "steps": []});
            json_patch::merge(&mut scenario, &if example.is_array() { json!({"steps": example}) } else { example });
            problems.extend(validator.iter_errors(&scenario).map(|flaw| format!("{}: {flaw}", page.path)));
        }
    }
    assert_none(problems);
}

/// Says why a link on this page leads nowhere, if it does.
fn flaw_of_link(page: &Page, link: &str) -> Option<&'static str> {
    let (file, anchor) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let path = if file.is_empty() { page.path.clone().into() } else { Path::new(&page.path).with_file_name(file) };
    if !repository().join(&path).exists() {
        return Some("there is no such file");
    }
    let anchor = anchor?;
    let sections = Page::read(path.to_str().unwrap()).sections();
    sections.iter().all(|section| section.anchor != anchor).then_some("that page has no such heading")
}

#[test]
fn every_link_leads_somewhere() {
    let mut problems = Vec::new();
    for page in Page::all() {
        for link in page.links() {
            problems.extend(flaw_of_link(&page, &link).map(|flaw| format!("{}: {link}: {flaw}", page.path)));
        }
    }
    assert_none(problems);
}

#[test]
fn a_link_to_a_missing_file_or_heading_is_found() {
    let page = Page::read("docs/steps.md");
    for sound in ["#upgrade", "checks.md#pods", "../README.md#limits", "../scenarios"] {
        assert_eq!(flaw_of_link(&page, sound), None, "{sound}");
    }
    for broken in ["#pods", "checks.md#upgrade", "checks.md#Pods", "README.md", "check.md#pods"] {
        assert!(flaw_of_link(&page, broken).is_some(), "{broken}");
    }
}

#[test]
fn the_readme_lists_every_page() {
    let listed = Page::read("README.md").links();
    let missing = Page::all().into_iter().filter(|page| page.path.starts_with("docs/") && !listed.contains(&page.path));
    assert_none(missing.map(|page| format!("the table in README.md lacks {}", page.path)));
}
