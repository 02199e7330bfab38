//! `object`: the conditions and fields of objects of any kind.

use indexmap::IndexMap;
use serde_json::Value;

use super::common::conditions;
use super::common::select::{Match, blaming, judge_each, select, selecting};
use super::common::since::Baseline;
use super::common::unchanged::{self, ComparedFields};
use super::running::{Countable, require_current};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::base::object::Object as _;
use crate::base::text::clipped;
use crate::history::{KindName, Source, State, Suspect, kinds, may_give_secrets};
use crate::values::{Expected, FieldPath};
use crate::yaml::{OneOrMany, Validation, plain};

/// Their controllers always say which generation they have seen, so these have seen none while that is missing.
const OBSERVED_KINDS: [&str; 5] = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "PodDisruptionBudget"];
/// The history leaves these out of every object.
const TRIMMED: [&str; 2] = ["managedFields", "last-applied-configuration"];

selecting!(Object {
    /// The kind, as kubectl takes it: `Deployment`, `deploy` or `plans.upgrade.cattle.io`.
    pub kind: String,
    /// The kind's API version, such as `apps/v1`. Default: the one that the cluster prefers.
    pub api_version: Option<String>,
    /// The type of a condition whose status must be True.
    pub condition: Option<String>,
    /// Field paths, each with the value that it must have.
    #[serde(default)]
    pub fields: IndexMap<FieldPath, Expected>,
    /// Fields that must be the same as at an earlier step, for the same objects. Some object must have had each.
    #[serde(default)]
    pub unchanged: OneOrMany<FieldPath>,
    /// The step with whose end `unchanged` compares. Default: the first step.
    pub since: Since,
    /// The step with whose start `unchanged` compares, in place of `since`.
    pub before: Since,
});

impl Checker for Object {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.earlier().step(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: !self.unchanged.is_empty(),
            is_cumulative: false,
            looks_back: !self.unchanged.is_empty(),
            is_positive: self.selection().needs_one(),
            // The objects may be Jobs, whose nodes change with their pods.
            reach: Reach::Api,
            rejudge: if self.nodes.is_empty() { Rejudge::ByCensus(self.selection(), self) } else { Rejudge::Always },
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        for path in self.fields.keys().chain(self.unchanged.iter()) {
            let is_kept = path.starts_with("spec") || !TRIMMED.iter().any(|name| path.written.contains(name));
            context.require(
                is_kept,
                &format!("{} is not recorded", path.written),
                "read it with `exec` and kubectl",
            )?;
        }
        // Anywhere else such a map fails the check, and shows what is wrong.
        let denied = self.fields.iter().filter(|_| self.matching == Match::None);
        for (path, operator) in denied.filter_map(|(path, expected)| Some((path, expected.misspelt_operator()?))) {
            let problem = format!("{} is compared with a map that looks like an operator", path.written);
            context.require(false, &problem, &format!("write `{operator}`, and no other key beside it"))?;
        }
        self.earlier().validate(!self.unchanged.is_empty(), context.span)
    }

    fn sources(&self) -> Vec<Source> {
        let schema = self.denied_fields().next().map(|_| Source::Schema(self.kind_name()));
        [Source::Kind(self.kind_name())].into_iter().chain(schema).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let kind = self.kind_name().key();
        if !self.unchanged.is_empty() {
            self.compare_with_baseline(&kind, state)?;
        }
        let answer = judge_each(state, &kind, self.selection(), false, |object| self.inspect(object))?;
        let answer = blaming(answer, state, &kind, |object| Some(self.suspect(object)));
        let answer = answer.proven_by(|| {
            self.require_known_names(&kind, state)?;
            require_current(self, self.selection(), state)
        });
        Ok(unchanged::told(answer, self.unchanged.iter().map(|path| path.written.clone()), self.earlier()))
    }
}

impl Object {
    fn kind_name(&self) -> KindName {
        // The history's own events are cut down to what `events` reads, so these are watched apart.
        let of_events = self.kind.eq_ignore_ascii_case(kinds::EVENT).then_some("v1");
        KindName::new(&self.kind, self.api_version.as_deref().or(of_events))
    }

    fn earlier(&self) -> Baseline<'_> {
        Baseline { since: &self.since, before: &self.before }
    }

    /// The object itself if its status is not as asked, and otherwise only whatever should have written to it.
    fn suspect(&self, object: &Value) -> Suspect {
        let of_status = self.fields.iter().filter(|(path, _)| path.starts_with("status"));
        let mut tests = (self.condition.iter().map(|name| object.has_condition(name)))
            .chain(of_status.map(|(path, expected)| expected.holds(path, object)));
        if object.is_terminating() || tests.any(|holds| holds == (self.matching == Match::None)) {
            return Suspect::object(object);
        }
        Suspect::Operator { kind: object.text("/kind").to_lowercase(), title: object.title() }
    }

    /// The fields that meet the check by being missing, as a misspelt one is.
    fn denied_fields(&self) -> impl Iterator<Item = &FieldPath> {
        let is_denied =
            |expected: &Expected| self.matching == Match::None || matches!(expected, Expected::Exists(false));
        self.fields.iter().filter(move |(_, expected)| is_denied(expected)).map(|(path, _)| path)
    }

    /// Answers early if the check denies a node, a condition or a field that this kind cannot have.
    fn require_known_names(&self, kind: &str, state: &State) -> Early<()> {
        let was_any_seen = state.ever(kind).next().is_some();
        let has_a_node = |object: &Value| {
            matches!(object.text("/kind"), "Node" | "Job" | "Pod") || !object.text("/spec/nodeName").is_empty()
        };
        if !self.nodes.is_empty() && was_any_seen && !state.ever(kind).any(|seen| has_a_node(&seen.object)) {
            return Err(Answer::unproven(format!("no {} is on any node; remove `nodes`", self.kind)));
        }
        if let Some(name) = self.condition.as_ref().filter(|_| self.matching == Match::None && was_any_seen)
            && !conditions::is_known(state, kind, name)
        {
            return Err(Answer::unproven(format!("no {} is known to get a condition {name}", self.kind)));
        }
        let was_seen = |path: &FieldPath| state.ever(kind).any(|seen| !path.find(&seen.object).is_empty());
        let denied = self.denied_fields().filter(|path| !was_seen(path));
        for path in denied.flat_map(|path| [path.clone()].into_iter().chain(path.filtered_by())) {
            let unread = || Answer::unknown(format!("the API has published no schema for {}", self.kind));
            if !state.schemas.get(kind).ok_or_else(unread)?.iter().any(|shape| shape.allows(&path.segments)) {
                return Err(Answer::unproven(format!("the schema of {} has no field {}", self.kind, path.written)));
            }
        }
        Ok(())
    }

    fn compare_with_baseline(&self, kind: &str, state: &State) -> Early<()> {
        // A misspelt field would be missing both times, and so never change.
        let then = select(self.earlier().state(state)?, kind, self.selection(), "default").unwrap_or_default();
        let was_missing =
            |path: &&FieldPath| !then.is_empty() && then.iter().all(|object| path.find(object).is_empty());
        if let Some(path) = self.unchanged.iter().find(was_missing) {
            return Err(Answer::impossible(format!(
                "nothing that was selected at the earlier step had {}",
                path.written
            )));
        }
        let fields = |object: &Value| self.compared_fields(object);
        unchanged::compare(state, kind, self.selection(), self.earlier(), fields)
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
            let holds = expected.holds(path, object);
            // A short secret is not recognised in text, and a check that passes has no need to quote it.
            let is_withheld = holds != (self.matching == Match::None)
                && may_give_secrets(&path.written)
                && !path.find(object).is_empty();
            let values = if is_withheld { "set".to_owned() } else { clipped(&values_at(path, object), 200) };
            tests.push((holds, format!("{} is {values}", path.written)));
        }
        let holds = tests.iter().all(|(holds, _)| *holds);
        let seen: Vec<_> =
            tests.into_iter().filter(|(each_holds, _)| *each_holds == holds).map(|(_, seen)| seen).collect();
        (holds, if seen.is_empty() { "exists".into() } else { seen.join("; ") })
    }

    fn compared_fields(&self, object: &Value) -> ComparedFields {
        self.unchanged.iter().map(|path| (path.written.clone(), values_at(path, object))).collect()
    }

    fn baseline(&self) -> Option<Baseline<'_>> {
        (!self.unchanged.is_empty()).then(|| self.earlier())
    }

    fn staleness(&self, _: &State, object: &Value) -> Option<String> {
        let generation = object.number("/metadata/generation");
        let mut paths = self.fields.keys().chain(self.unchanged.iter());
        let reads_status = self.condition.is_some() || paths.any(|path| path.starts_with("status"));
        // A check of the generation itself may well be about a controller that is behind.
        if !reads_status || self.fields.keys().any(|path| path.written.contains("observedGeneration")) {
            return None;
        }
        let of_status = object["status"]["observedGeneration"].as_u64();
        let of_status = of_status.or(OBSERVED_KINDS.contains(&object.text("/kind")).then_some(0));
        let of_condition =
            self.condition.as_ref().and_then(|name| object.condition(name)?["observedGeneration"].as_u64());
        let observed = of_status.into_iter().chain(of_condition).min().filter(|observed| *observed < generation)?;
        Some(format!("its status is of generation {observed}, and its spec of {generation}"))
    }
}

/// What an object has at a path, for a person to read.
fn values_at(path: &FieldPath, object: &Value) -> String {
    let mut values: Vec<_> = path.find(object).into_iter().map(plain).collect();
    if values.is_empty() || path.skips_an_element(object) {
        values.push("missing".into());
    }
    values.join(", ")
}
