//! Short forms that are written out before a scenario is read, so that a stored scenario needs no other file.

use schemars::JsonSchema;

use crate::yaml::{Content, Node, Problem, Source};

/// For the JSON Schema: a value, or the path of a file that holds it.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum OrFile<T> {
    Value(T),
    File(String),
}

/// The places at which a path stands for a file's contents. `*` is every item of a list or value of a map.
const FILE_PLACES: [&[&str]; 5] = [
    &["cluster", "config"],
    &["cluster", "registries"],
    &["cluster", "nodes", "*", "config"],
    &["steps", "*", "upgrade", "config"],
    &["steps", "*", "join", "config"],
];

/// Puts the contents of files in place of their paths, and `to` around a build that is all that an `upgrade` says.
pub fn write_out(scenario: &mut Node, source: &Source) -> Result<(), Problem> {
    for place in FILE_PLACES {
        at_each(scenario, place, &|node| take_in_file(node, source))?;
    }
    at_each(scenario, &["steps", "*", "upgrade"], &|upgrade| {
        if matches!(upgrade.keys().collect::<Vec<_>>()[..], ["file" | "image"]) {
            upgrade.content = Content::Map(vec![(Node::scalar("to", true, upgrade.span), upgrade.clone())]);
        }
        Ok(())
    })
}

fn at_each(node: &mut Node, place: &[&str], change: &dyn Fn(&mut Node) -> Result<(), Problem>) -> Result<(), Problem> {
    let Some((first, rest)) = place.split_first() else { return change(node) };
    match &mut node.content {
        Content::List(items) if *first == "*" => items.iter_mut().try_for_each(|item| at_each(item, rest, change)),
        Content::Map(entries) => entries
            .iter_mut()
            .filter(|(key, _)| *first == "*" || key.text() == Some(first))
            .try_for_each(|(_, value)| at_each(value, rest, change)),
        _ => Ok(()),
    }
}

fn take_in_file(node: &mut Node, source: &Source) -> Result<(), Problem> {
    let span = node.span;
    let Some(path) = node.text().filter(|_| !node.is_null()) else { return Ok(()) };
    if path.contains(": ") || path.contains('\n') {
        return Err(Problem::at(span, "this is text, where keys or the path of a file belong")
            .fix("remove the quotes or the `|` before the keys"));
    }
    let file = Source::read(&source.beside(path, span)).map_err(|problem| problem.or_at(span))?;
    let path = file.path.clone();
    node.content = match source.include_once(file)?.as_slice() {
        [] => Content::Map(Vec::new()),
        [keys @ Node { content: Content::Map(_), .. }] => keys.content.clone(),
        _ => {
            let problem = Problem::at(span, format!("{} is not one map of keys", path.display()));
            return Err(problem.fix("give it one document, with a `key: value` on each line"));
        }
    };
    Ok(())
}
