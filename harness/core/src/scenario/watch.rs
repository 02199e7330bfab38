//! The scenario that `hopcheck watch` runs: a `watch` step and then an `expect`, with the checks of a file.

use serde_json::{Value, json};

use super::{Cell, ScenarioFile};
use crate::yaml::{Content, Invalid, Node, Problem, Source, Span};

/// The keys of a file of checks.
const KEYS: [&str; 4] = ["throughout", "expect", "within", "signatures"];

/// What the flags of `hopcheck watch` decide.
pub struct WatchSettings {
    pub name: String,
    /// The scenario's `cluster`.
    pub cluster: Value,
    /// The keys of its first step that say what that does.
    pub action: Value,
}

impl WatchSettings {
    /// The settings that this cell was made with, if it has the steps of `hopcheck watch`.
    pub fn of(cell: &Cell) -> Option<Self> {
        let action = cell.action_as_typed(1);
        let is_of_watch = action.get("watch").is_some() && cell.scenario.steps.len() == 2;
        is_of_watch.then(|| Self { name: cell.id.clone(), cluster: cell.cluster_as_typed(), action })
    }

    /// Makes the cell. Its problems are shown at their places in `checks`.
    pub fn cell(&self, checks: Option<Source>) -> Result<Cell, Invalid> {
        let typed = match &checks {
            Some(source) => keys_of(source.documents()?).map_err(|problem| source.explain(problem))?,
            None => Node::of_json(&json!({})),
        };
        let with = |own: Value, keys: &[&str], more: Vec<(&str, Node)>| {
            let mut entries = Node::of_json(&own).entries().to_vec();
            entries.extend(
                typed.entries().iter().filter(|(key, _)| key.text().is_some_and(|key| keys.contains(&key))).cloned(),
            );
            entries.extend(more.into_iter().map(|(key, value)| (Node::scalar(key, true, Span::default()), value)));
            Node { span: typed.span, content: Content::Map(entries) }
        };
        let mut watch = self.action.clone();
        // The cluster is judged even if the command has failed.
        (watch["name"], watch["continue"]) = ("hop".into(), true.into());
        let healthy = typed.get("expect").is_none().then(|| ("expect", Node::scalar("healthy", true, Span::default())));
        let steps = vec![
            with(watch, &["throughout"], Vec::new()),
            with(json!({}), &["expect", "within"], Vec::from_iter(healthy)),
        ];
        let steps = Node { span: typed.span, content: Content::List(steps) };
        let head = json!({"hopcheck": 1, "name": self.name, "cluster": self.cluster});
        let root = with(head, &["signatures"], vec![("steps", steps)]);
        let file = ScenarioFile::of_documents(checks.unwrap_or_else(|| Source::new("watch", "")), vec![root])?;
        Ok(file.cells_without_files(&Default::default())?.remove(0))
    }
}

/// The file's one document as a map of `KEYS`. A list stands for `expect`.
fn keys_of(documents: Vec<Node>) -> Result<Node, Problem> {
    let fix = "write a list of checks, or the keys `throughout` and `expect`";
    let root = match <[Node; 1]>::try_from(documents) {
        Ok([root]) => root,
        Err(documents) => {
            let span = documents.get(1).map_or(Span::default(), |second| second.span);
            return Err(Problem::at(span, "a file of checks holds one document").fix(fix));
        }
    };
    if !matches!(root.content, Content::Map(_)) {
        let span = root.span;
        return Ok(Node { span, content: Content::Map(vec![(Node::scalar("expect", true, span), root)]) });
    }
    for (key, value) in root.entries() {
        match key.text().unwrap_or_default() {
            "hopcheck" | "steps" => {
                let problem = Problem::at(key.span, "this is a scenario, and not a file of checks");
                return Err(problem.fix(format!("give it to `hopcheck run`, or {fix}")));
            }
            name if !KEYS.contains(&name) => return Err(Problem::unknown("key", name, KEYS).or_at(key.span)),
            name if value.is_null() || value.items().is_empty() => {
                return Err(Problem::at(key.span, format!("`{name}` is empty")).fix("give it a value, or remove it"));
            }
            _ => {}
        }
    }
    Ok(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(checks: Option<&str>) -> Result<Cell, Invalid> {
        let cluster = json!({"kubeconfig": "k", "probes": false});
        let settings = WatchSettings { name: "watch".into(), cluster, action: json!({"watch": {}}) };
        settings.cell(checks.map(|text| Source::new("checks.yaml", text)))
    }

    #[test]
    fn healthy_is_asked_for_unless_the_file_says_what_to_expect() {
        let names = |checks| cell(checks).unwrap().checks().map(|check| check.name().to_owned()).collect::<Vec<_>>();
        assert_eq!(names(None), ["healthy"]);
        assert_eq!(names(Some("throughout: [api: {max-outage: 1s}]")), ["api", "healthy"]);
        assert_eq!(names(Some("- events: {reason: Killing, absent: true, since: hop}")), ["events"]);
    }

    #[test]
    fn a_problem_is_shown_at_its_place_in_the_file() {
        for (text, told) in [
            ("expect:\n  - healthy\n  - canary\n", "checks.yaml:3:5: this `canary` writes"),
            ("within: 1m\nthrougout: [healthy]\n", "checks.yaml:2:1: "),
            ("throughout:\n", "`throughout` is empty"),
            ("hopcheck: 1\n", "this is a scenario"),
            ("", "holds one document"),
        ] {
            let Invalid(refusal) = cell(Some(text)).err().unwrap();
            assert!(refusal.contains(told), "{refusal}");
        }
    }
}
