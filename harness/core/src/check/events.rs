//! `events`: Kubernetes events since a step.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{in_namespace, visible};
use super::common::since::start;
use super::common::tally::{needs_one, tally, validate_absent, wanted_text};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::object::Object;
use crate::base::text::{clipped, counted, first_of, some_of};
use crate::history::{Event, Source, State, kinds};
use crate::values::{Absent, Count, NodeNames, Pattern, Selector};
use crate::yaml::Validation;

/// An event that must exist, or be `absent`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Events {
    /// The kind of the object that it is about.
    pub kind: Option<String>,
    /// The name of that object.
    pub name: Option<String>,
    /// The labels of that object.
    pub selector: Option<Selector>,
    pub namespace: Option<String>,
    /// The nodes that reported it.
    #[serde(default)]
    pub nodes: NodeNames,
    #[serde(rename = "type")]
    pub severity: Option<EventType>,
    pub reason: Option<Pattern>,
    pub message: Option<Pattern>,
    pub absent: Option<Absent>,
    pub count: Option<Count>,
    pub since: Since,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventType {
    Normal,
    Warning,
}

impl Checker for Events {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: true,
            looks_back: true,
            searches_text: true,
            is_positive: matches!(self.absent, None | Some(Absent::Flag(false))) && needs_one(self.count),
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        validate_absent(self.message.as_ref(), self.absent.as_ref(), self.count, context)
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::kind(kinds::EVENT)]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let (message, count) = wanted_text(self.message.as_ref(), self.absent.as_ref(), self.count);
        let labelled: Option<HashSet<_>> = self.selector.as_ref().map(|selector| {
            let objects = state.all_ever().map(|seen| &*seen.object).filter(|object| selector.matches(object.labels()));
            objects.map(|object| (object.text("/kind"), object.namespace(), object.name())).collect()
        });
        let is_in_scope = |event: &Event| {
            let about = event.about();
            in_namespace(self.namespace.as_deref(), "default", about.namespace)
                && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(about.kind))
                && self.name.as_ref().is_none_or(|name| name == about.name)
                && (self.nodes.is_empty()
                    || state.nodes.values().any(|node| node.is_among(&self.nodes) && event.is_from(&node.hostname)))
                && labelled
                    .as_ref()
                    .is_none_or(|labelled| labelled.contains(&(about.kind, about.namespace, about.name)))
        };
        let is_described = |event: &Event| {
            self.severity.is_none_or(|severity| (severity == EventType::Warning) == (event.severity() == "Warning"))
                && self.reason.as_ref().is_none_or(|reason| reason.matches(event.reason()))
                && message.is_none_or(|message| message.matches(event.message()))
        };
        let in_scope = state.events.iter().filter(|event| event.changed >= since && is_in_scope(event));
        let (found, others): (Vec<_>, Vec<_>) = in_scope.partition(|event| is_described(event));
        let occurrences = found.iter().map(|event| event.occurrences_since(since)).sum();
        let quote = |event: &&Event| {
            format!(
                "{} {}: {}: {}",
                event.about().kind,
                event.about().name,
                event.reason(),
                clipped(event.message(), 300)
            )
        };
        let seen = if found.is_empty() {
            let reasons: BTreeSet<_> = others.iter().map(|event| event.reason()).collect();
            format!("no such event among {} ({})", others.len(), some_of(reasons.into_iter().map(str::to_owned), ", "))
        } else {
            format!(
                "{}:\n{}",
                counted(occurrences as usize, "event"),
                first_of(found.len(), found.iter().map(quote), "\n")
            )
        };
        // The absence of events proves nothing about objects that never existed.
        let selects_something = || match &labelled {
            Some(labelled) if labelled.is_empty() => Err(Answer::pending("no object is selected")),
            _ => Ok(()),
        };
        tally(count, occurrences, seen, visible(state, kinds::EVENT).and_then(|()| selects_something()))
    }
}
