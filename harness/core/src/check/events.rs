//! `events`: Kubernetes events since a step.

use std::collections::{BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{in_namespace, visible};
use super::common::since::start;
use super::common::subject::has_namespace;
use super::common::tally::{needs_one, tally, validate_absent, wanted_text};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::base::object::Object;
use crate::base::text::{clipped, counted, first_of, some_of};
use crate::history::{About, Event, KindName, Source, State, kinds};
use crate::values::{Absent, Count, NodeNames, Pattern, Selector};
use crate::yaml::Validation;

/// An event that must exist, or be `absent`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Events {
    /// The kind of the object that the event is about, as kubectl takes it.
    pub kind: Option<String>,
    /// The name of that object.
    pub name: Option<String>,
    /// The labels of that object.
    pub selector: Option<Selector>,
    /// The namespace of that object, or `'*'` for all. Default: `default`.
    pub namespace: Option<String>,
    /// The nodes that reported the event.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// The event's type.
    #[serde(rename = "type")]
    pub severity: Option<EventType>,
    /// The event's reason, such as `BackOff`.
    pub reason: Option<Pattern>,
    /// The event's message.
    pub message: Option<Pattern>,
    /// `true` if there must be no such event, or a message that no such event may have.
    pub absent: Option<Absent>,
    /// How often such an event has occurred. Default: at least once.
    pub count: Option<Count>,
    /// The step at whose start the search begins. Default: the first step.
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
            is_positive: matches!(self.absent, None | Some(Absent::Flag(false))) && needs_one(self.count),
            reach: Reach::Api,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        validate_absent(self.message.as_ref(), self.absent.as_ref(), self.count, context)
    }

    fn sources(&self) -> Vec<Source> {
        [Source::kind(kinds::EVENT)].into_iter().chain(self.kind.as_deref().map(Source::kind)).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let (message, count) = wanted_text(self.message.as_ref(), self.absent.as_ref(), self.count);
        let subjects = Subjects::of(self, state);
        let is_in_scope = |event: &Event| {
            subjects.include(&event.about())
                && (self.nodes.is_empty()
                    || state.nodes.values().any(|node| node.is_among(&self.nodes) && event.is_from(&node.hostname)))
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
        tally(count, occurrences, seen, visible(state, kinds::EVENT).and_then(|()| subjects.require_one(state)))
    }
}

/// The objects that a check asks about.
struct Subjects<'a> {
    check: &'a Events,
    /// The key of the check's kind in the history.
    key: Option<String>,
    /// That kind as events spell it.
    kind: Option<&'a str>,
    /// The kind, namespace and name of each object that was seen, if the check has a `name` or a `selector`.
    seen: Option<HashSet<(&'a str, &'a str, &'a str)>>,
}

impl<'a> Subjects<'a> {
    fn of(check: &'a Events, state: &'a State) -> Self {
        let key = check.kind.as_ref().map(|kind| KindName::new(kind, None).key());
        let of_an_object = key.as_ref().and_then(|key| Some(state.ever(key).next()?.object.text("/kind")));
        let mut subjects = Self { check, kind: of_an_object.or(check.kind.as_deref()), key, seen: None };
        if check.name.is_some() || check.selector.is_some() {
            let objects = state.all_ever().map(|seen| &*seen.object);
            let labelled =
                objects.filter(|object| check.selector.as_ref().is_none_or(|wanted| wanted.matches(object.labels())));
            let names = labelled.map(|object| (object.text("/kind"), object.namespace(), object.name()));
            subjects.seen = Some(names.filter(|names| subjects.has_names(*names)).collect());
        }
        subjects
    }

    fn has_names(&self, (kind, namespace, name): (&str, &str, &str)) -> bool {
        in_namespace(self.check.namespace.as_deref(), "default", namespace)
            && self.kind.is_none_or(|wanted| wanted.eq_ignore_ascii_case(kind))
            && self.check.name.as_ref().is_none_or(|wanted| wanted == name)
    }

    fn include(&self, about: &About<'_>) -> bool {
        let names = (about.kind, about.namespace, about.name);
        self.has_names(names)
            && (self.check.selector.is_none() || self.seen.as_ref().is_some_and(|seen| seen.contains(&names)))
    }

    /// The absence of events proves nothing about objects that never existed.
    fn require_one(&self, state: &State) -> Early<()> {
        let is_of_the_namespace = |about: &About<'_>| !about.namespace.is_empty() || self.check.namespace.is_none();
        let mut abouts = state.events.iter().map(Event::about);
        if abouts.any(|about| self.include(&about) && is_of_the_namespace(&about)) {
            return Ok(());
        }
        has_namespace(state, self.check.namespace.as_deref())?;
        match (&self.seen, &self.key) {
            (Some(seen), _) if !seen.is_empty() => Ok(()),
            (Some(_), Some(key)) => visible(state, key).and(Err(Answer::unproven("no object is selected"))),
            (Some(_), None) => {
                Err(Answer::unproven("no object is selected among the kinds that are watched; give `kind`"))
            }
            (None, Some(key)) => visible(state, key),
            (None, None) => Ok(()),
        }
    }
}
