//! A check that is judged at one moment after another.
//!
//! Judging all objects at each change of one would take time by the square of their number. So a census counts how
//! the selected ones stand, and the check is judged again only when the counts could change its outcome.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::common::select::{Match, Selection, is_selected, select};
use super::common::since::Baseline;
use super::common::unchanged::ComparedFields;
use super::{Answer, Check, Early, Rejudge, WrittenCheck, is_cumulative};
use crate::base::object::Object;
use crate::base::text::some_of;
use crate::history::{Entry, Record, State, Suspect, kinds};

/// A check with its latest answer.
pub struct Running<'a> {
    pub written: &'a WrittenCheck,
    /// The outcome is of the latest moment. The text of what was seen may be older, unless `judge` came last.
    pub answer: Answer,
    census: Option<Census<'a>>,
}

/// A check that judges each selected object by itself, so that a census can follow it.
pub trait Countable {
    /// The key under which the history keeps the objects.
    fn kind(&self) -> String;

    /// Whether the check's keys describe this object, and what was seen of it.
    fn inspect(&self, object: &Value) -> (bool, String);

    /// The fields of this object that must be unchanged.
    fn compared_fields(&self, object: &Value) -> ComparedFields;

    /// The moment that those are compared with, if there are any.
    fn baseline(&self) -> Option<Baseline<'_>>;

    /// Why what the check reads of this object is out of date, if it is.
    fn staleness(&self, state: &State, object: &Value) -> Option<String>;
}

/// Answers early if a check that is met owes that to objects that are out of date.
pub fn require_current(check: &dyn Countable, selection: Selection<'_>, state: &State) -> Early<()> {
    let mut stale = Vec::new();
    for object in select(state, &check.kind(), selection, "default")? {
        match (selection.matching, check.staleness(state, object)) {
            (Match::Any, _) if !check.inspect(object).0 => {}
            (Match::Any, None) => return Ok(()),
            (_, None) => {}
            (_, Some(why)) => stale.push((format!("{}: {why}", object.title()), Suspect::object(object))),
        }
    }
    let (seen, suspects): (Vec<_>, Vec<_>) = stale.into_iter().unzip();
    if seen.is_empty() { Ok(()) } else { Err(Answer::unproven(some_of(seen, "\n")).suspecting(suspects)) }
}

impl<'a> Running<'a> {
    pub fn new(written: &'a WrittenCheck, state: &State) -> Self {
        // A census would count by the references themselves, and not by what they stand for.
        let census = if written.late_template().is_some() { None } else { Census::take(written.check(), state) };
        Self { written, answer: written.judge(state), census }
    }

    pub fn is_cumulative(&self) -> bool {
        is_cumulative(self.written.check())
    }

    pub fn judge(&mut self, state: &State) {
        self.answer = self.written.judge(state);
    }

    /// Judges the check again if `entry`, which `state` has just applied, may have changed its outcome.
    ///
    /// A count of entries cannot flicker, so cumulative checks wait for `judge`.
    pub fn follow(&mut self, entry: &Entry, state: &State) {
        let check = self.written.check();
        let may_change = match (&entry.record, &mut self.census) {
            (Record::Lines(_) | Record::Probed { .. } | Record::Written { .. }, _) => false,
            (record, _) if record.is_bookkeeping() => false,
            (Record::Object { kind, object } | Record::Deleted { kind, object }, Some(census)) => {
                let before = census.summary();
                if *kind == census.kind {
                    census.count(state, object.title());
                }
                census.summary() != before
            }
            (Record::Object { kind, object } | Record::Deleted { kind, object }, None) => {
                let facets = check.facets();
                match facets.rejudge {
                    Rejudge::OnlyForPods(matters) if kind == kinds::POD => matters(object),
                    _ => kind != kinds::EVENT && !facets.is_cumulative,
                }
            }
            // These change what is selected, or what it is compared with.
            (Record::StepEnded { .. } | Record::NodeAdded { .. }, Some(_)) => {
                *self = Self::new(self.written, state);
                return;
            }
            (record, Some(census)) => matches!(record, Record::Sight { kind, .. } if *kind == census.kind),
            (_, None) => !is_cumulative(check),
        };
        if may_change {
            self.judge(state);
        }
    }
}

/// How the objects that a check selects stand, kept up to date one object at a time.
struct Census<'a> {
    check: &'a dyn Countable,
    kind: String,
    selection: Selection<'a>,
    /// The standing of each selected object, by its title.
    standings: HashMap<String, Standing>,
    /// How many of the selected objects have each standing.
    counts: HashMap<Standing, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Standing {
    /// The check's keys describe the object.
    is_described: bool,
    /// The object is new, or has changed in a field that must be unchanged.
    has_changed: bool,
    is_stale: bool,
}

/// All that the outcome of a check with a census depends on.
#[derive(PartialEq)]
struct Summary {
    count_holds: bool,
    /// The standings that some object has.
    standings: HashSet<Standing>,
    /// How many are selected and how many have changed, if the check has `unchanged`. Only this shows that one is gone.
    compared: Option<(usize, usize)>,
}

impl<'a> Census<'a> {
    /// Counts all the objects, if a census can follow this check.
    fn take(check: &'a Check, state: &State) -> Option<Self> {
        let Rejudge::ByCensus(selection, check) = check.facets().rejudge else { return None };
        let mut census =
            Self { check, kind: check.kind(), selection, standings: HashMap::new(), counts: HashMap::new() };
        for object in state.objects(&check.kind()) {
            census.count(state, object.title());
        }
        Some(census)
    }

    /// Counts the object of this title as it is now, in place of how it was.
    fn count(&mut self, state: &State, title: String) {
        if let Some(before) = self.standings.remove(&title) {
            *self.counts.entry(before).or_default() -= 1;
        }
        if let Some(object) = self.selected(state, &title) {
            let now = self.standing(state, object);
            *self.counts.entry(now).or_default() += 1;
            self.standings.insert(title, now);
        }
    }

    /// The object of this title, if it exists and is selected.
    fn selected<'s>(&self, state: &'s State, title: &str) -> Option<&'s Value> {
        state.object(&self.kind, title).filter(|object| is_selected(state, self.selection, "default", object))
    }

    fn standing(&self, state: &State, object: &Value) -> Standing {
        let (is_described, _) = self.check.inspect(object);
        let baseline = self.check.baseline().and_then(|baseline| baseline.state(state).ok());
        let has_changed = baseline.is_some_and(|then| match self.selected(then, &object.title()) {
            Some(earlier) => self.check.compared_fields(earlier) != self.check.compared_fields(object),
            None => true,
        });
        Standing { is_described, has_changed, is_stale: self.check.staleness(state, object).is_some() }
    }

    fn summary(&self) -> Summary {
        let selected = self.standings.len();
        let changed = self.counts.iter().filter(|(standing, _)| standing.has_changed).map(|(_, count)| count).sum();
        Summary {
            count_holds: self.selection.count.is_none_or(|count| count.holds(selected as u64)),
            standings: self.counts.iter().filter(|(_, count)| **count > 0).map(|(standing, _)| *standing).collect(),
            compared: self.check.baseline().map(|_| (selected, changed)),
        }
    }
}
