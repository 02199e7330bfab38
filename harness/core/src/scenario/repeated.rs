//! The names of the steps of a file that `use` puts in more than once.
//!
//! The second step of a name becomes `NAME-2`, and so on. A check means the step of its own use.

use std::collections::HashMap;
use std::path::Path;

use super::matrix;
use super::references::Values;
use crate::yaml::{Content, Node};

/// A step of a cell, and where it came from.
pub struct Placed<'a> {
    pub step: Node,
    /// The file that it was typed in, unless that is the scenario.
    pub file: Option<&'a Path>,
    /// The uses that led to it, from the outermost, each by its place among the steps around it.
    pub uses: Vec<usize>,
}

struct Named {
    index: usize,
    typed: String,
    unique: String,
    uses: Vec<usize>,
}

/// Gives the steps that run in the cell at `point` names that differ, if only a repeated `use` made them the same.
pub fn with_unique_names(mut steps: Vec<Placed<'_>>, point: &Values) -> Vec<Node> {
    let mut uses_by_name: HashMap<_, Vec<_>> = HashMap::new();
    let mut all = Vec::new();
    for (index, Placed { step, file, uses }) in
        steps.iter().enumerate().filter(|(_, placed)| runs_at(&placed.step, point))
    {
        let Some(typed) = step.get("name").filter(|name| !name.is_null()).and_then(Node::text) else { continue };
        let earlier = uses_by_name.entry((*file, typed)).or_default();
        // Two steps of one name within one use stay so, and are refused.
        if !earlier.contains(&uses) {
            earlier.push(uses);
        }
        let unique = if earlier.len() == 1 { typed.to_owned() } else { format!("{typed}-{}", earlier.len()) };
        all.push(Named { index, typed: typed.to_owned(), unique, uses: uses.clone() });
    }
    if all.iter().any(|named| named.unique != named.typed) {
        for Named { index, unique, .. } in &all {
            values_of(&mut steps[*index].step, &["name"])
                .for_each(|name| *name = Node::scalar(unique, false, name.span));
        }
        for Placed { step, uses, .. } in &mut steps {
            let distance =
                |named: &&Named| uses.len() - uses.iter().zip(&named.uses).take_while(|(a, b)| a == b).count();
            let meant = |typed: &str| all.iter().filter(|named| named.typed == typed).min_by_key(distance);
            redirect(step, &|typed| Some(meant(typed)?.unique.clone()));
        }
    }
    steps.into_iter().map(|placed| placed.step).collect()
}

fn runs_at(step: &Node, point: &Values) -> bool {
    let when = step.get("when").and_then(|when| serde_json::from_value(when.as_typed()).ok());
    when.is_none_or(|when| matrix::matches(&when, point))
}

/// Makes the checks of a step and of its faults name the steps that `meant` gives.
fn redirect(step: &mut Node, meant: &dyn Fn(&str) -> Option<String>) {
    for check in values_of(step, &["expect", "throughout", "once"]).flat_map(items_of) {
        let Content::Map(entries) = &mut check.content else { continue };
        for name in entries.iter_mut().flat_map(|(_, keys)| values_of(keys, &["since", "before"])) {
            if let Some(unique) = name.text().and_then(meant) {
                *name = Node::scalar(unique, false, name.span);
            }
        }
    }
    values_of(step, &["faults"]).flat_map(items_of).for_each(|fault| redirect(fault, meant));
}

fn values_of<'a>(map: &'a mut Node, keys: &'a [&str]) -> impl Iterator<Item = &'a mut Node> {
    let entries = if let Content::Map(entries) = &mut map.content { entries.as_mut_slice() } else { &mut [] };
    entries.iter_mut().filter(|(key, _)| key.text().is_some_and(|key| keys.contains(&key))).map(|(_, value)| value)
}

fn items_of(list: &mut Node) -> &mut [Node] {
    match list.content {
        Content::List(ref mut items) => items,
        _ => std::slice::from_mut(list),
    }
}

#[cfg(test)]
mod tests {
    use crate::scenario::ScenarioFile;

    /// For each cell, the name of each step, or the step that its check looks back to.
    fn names(steps: &str, hop: &str) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        let head = "hopcheck: 1, name: x, matrix: {a: [1, 2]}, cluster: {version: 1.33.4}";
        for (name, text) in [
            ("x.yaml", format!("{{{head}, steps: [{steps}]}}")),
            ("hop.yaml", format!("[{hop}, expect: {{events: {{since: hop}}}}]")),
            ("outer.yaml", "[use: hop.yaml, expect: [pods: {unchanged: uid, before: hop}]]".to_owned()),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let cells = ScenarioFile::read(&folder.path().join("x.yaml")).and_then(|file| file.cells(&Default::default()));
        let told = |cell: &crate::scenario::Cell| {
            let each = cell.steps().map(|(_, step)| match &step.name {
                Some(name) => name.value.clone(),
                None => format!("<{}", step.checks().next().unwrap().check().since().unwrap().value),
            });
            each.collect::<Vec<_>>().join(" ")
        };
        Ok(cells.map_err(|invalid| invalid.0)?.iter().map(told).collect())
    }

    const HOP: &str = "{name: hop, exec: a}";

    #[test]
    fn each_use_of_a_file_has_its_own_names() {
        let outside = "expect: {events: {since: hop}}, expect: {events: {since: hop-2}}";
        let twice = names(&format!("use: hop.yaml, use: ./hop.yaml, {outside}"), HOP).unwrap();
        assert_eq!(twice[0], "hop <hop hop-2 <hop-2 <hop <hop-2");
        assert_eq!(names("&it {use: hop.yaml}, *it", HOP).unwrap()[0], "hop <hop hop-2 <hop-2");
        assert_eq!(names("use: outer.yaml, use: outer.yaml", HOP).unwrap()[0], "hop <hop <hop hop-2 <hop-2 <hop-2");
    }

    #[test]
    fn a_use_that_does_not_run_in_a_cell_takes_no_name_there() {
        let cells = names("{use: hop.yaml, when: {a: 1}}, use: hop.yaml", HOP).unwrap();
        assert_eq!(cells, ["hop <hop hop-2 <hop-2", "hop <hop"]);
    }

    #[test]
    fn a_name_that_was_typed_twice_is_still_refused() {
        for told in [names(&format!("{HOP}, use: hop.yaml"), HOP), names("use: hop.yaml", &format!("{HOP}, {HOP}"))] {
            assert!(told.unwrap_err().contains("another step has this name"));
        }
    }
}
