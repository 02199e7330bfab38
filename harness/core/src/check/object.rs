//! `object`: the conditions and fields of objects of any kind.

use indexmap::IndexMap;
use serde_json::Value;

use super::common::select::{judge_each, select, selecting};
use super::common::since::baseline;
use super::common::unchanged::{self, ComparedFields};
use super::running::Countable;
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::object::Object as _;
use crate::base::text::clipped;
use crate::history::{KindName, Source, State, kinds};
use crate::values::{Expected, FieldPath};
use crate::yaml::{OneOrMany, Validation, plain};

selecting!(Object {
    /// As kubectl takes it: `Deployment`, `deploy`, `plans.upgrade.cattle.io`.
    pub kind: String,
    pub api_version: Option<String>,
    /// A condition type whose status is True.
    pub condition: Option<String>,
    #[serde(default)]
    pub fields: IndexMap<FieldPath, Expected>,
    /// The same objects must be selected as at the end of the step `since`, and be the same in these fields.
    #[serde(default)]
    pub unchanged: OneOrMany<FieldPath>,
    pub since: Since,
});

impl Checker for Object {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: !self.unchanged.is_empty(),
            is_cumulative: false,
            looks_back: !self.unchanged.is_empty(),
            searches_text: false,
            is_positive: self.selection().needs_one(),
            // The objects may be Jobs, whose nodes change with their pods.
            rejudge: if self.nodes.is_empty() { Rejudge::ByCensus(self.selection(), self) } else { Rejudge::Always },
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        unchanged::validate_since(&self.since, !self.unchanged.is_empty(), context.span)
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Kind(self.kind_name())]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let kind = self.kind_name().key();
        if !self.unchanged.is_empty() {
            self.compare_with_baseline(&kind, state)?;
        }
        judge_each(state, &kind, self.selection(), false, |object| self.inspect(object))
    }
}

impl Object {
    fn kind_name(&self) -> KindName {
        // The history's own events are cut down to what `events` reads, so these are watched apart.
        let of_events = self.kind.eq_ignore_ascii_case(kinds::EVENT).then_some("v1");
        KindName::new(&self.kind, self.api_version.as_deref().or(of_events))
    }

    fn compare_with_baseline(&self, kind: &str, state: &State) -> Early<()> {
        // A misspelt field would be missing both times, and so never change.
        let then = select(baseline(state, &self.since)?, kind, self.selection(), "default").unwrap_or_default();
        let was_missing =
            |path: &&FieldPath| !then.is_empty() && then.iter().all(|object| path.find(object).is_empty());
        if let Some(path) = self.unchanged.iter().find(was_missing) {
            return Err(Answer::impossible(format!(
                "nothing that was selected at the earlier step had {}",
                path.written
            )));
        }
        // A controller may yet put a field back.
        let fields = |object: &Value| self.compared_fields(object);
        unchanged::compare(state, kind, self.selection(), &self.since, Outcome::Stuck, fields)
    }
}

impl Countable for Object {
    fn kind(&self) -> String {
        self.kind_name().key()
    }

    fn inspect(&self, object: &Value) -> (bool, String) {
        let mut tests: Vec<(bool, String)> = Vec::new();
        if let Some(name) = &self.condition {
            let status = object
                .condition(name)
                .map_or("missing".into(), |found| format!("{} {}", found.text("/status"), found.text("/message")));
            tests.push((object.has_condition(name), format!("{name} is {}", status.trim())));
        }
        for (path, expected) in &self.fields {
            let found = path.find(object);
            let values = if found.is_empty() {
                "missing".into()
            } else {
                found.iter().map(|value| plain(value)).collect::<Vec<_>>().join(", ")
            };
            tests.push((expected.holds(&found), format!("{} is {}", path.written, clipped(&values, 200))));
        }
        let holds = tests.iter().all(|(holds, _)| *holds);
        let seen: Vec<_> =
            tests.into_iter().filter(|(each_holds, _)| *each_holds == holds).map(|(_, seen)| seen).collect();
        (holds, if seen.is_empty() { "exists".into() } else { seen.join("; ") })
    }

    fn compared_fields(&self, object: &Value) -> ComparedFields {
        let value = |found: Vec<&Value>| {
            if found.is_empty() {
                "missing".into()
            } else {
                found.into_iter().map(plain).collect::<Vec<_>>().join(", ")
            }
        };
        self.unchanged.iter().map(|path| (path.written.clone(), value(path.find(object)))).collect()
    }
}
