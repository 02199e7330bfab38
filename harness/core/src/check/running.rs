//! A check that is judged at one moment after another.
//!
//! Judging all objects at each change of one would take time by the square of their number. So a census counts how
//! the selected ones stand, and the check is judged again only when the counts could change its outcome.

use std::collections::HashMap;

use serde_json::Value;

use super::common::select::{Selection, is_selected};
use super::common::unchanged::ComparedFields;
use super::{Answer, Check, Rejudge, WrittenCheck, is_cumulative, judge};
use crate::base::object::Object;
use crate::history::{Entry, Record, State, kinds};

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
}

impl<'a> Running<'a> {
    pub fn new(written: &'a WrittenCheck, state: &State) -> Self {
        let check = written.check();
        Self { written, answer: judge(check, state), census: Census::take(check, state) }
    }

    pub fn is_cumulative(&self) -> bool {
        is_cumulative(self.written.check())
    }

    pub fn judge(&mut self, state: &State) {
        self.answer = judge(self.written.check(), state);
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
    since: Option<&'a str>,
    has_unchanged: bool,
    /// The standing of each selected object, by its title.
    standings: HashMap<String, Standing>,
    /// How many of the standings are described.
    described: usize,
    /// How many of the standings have changed.
    changed: usize,
}

#[derive(Clone, Copy)]
struct Standing {
    /// The check's keys describe the object.
    is_described: bool,
    /// The object is new, or has changed in a field that must be unchanged.
    has_changed: bool,
}

/// All that the outcome of a check with a census depends on.
#[derive(PartialEq)]
struct Summary {
    none_is_selected: bool,
    count_holds: bool,
    none_is_described: bool,
    all_are_described: bool,
    none_has_changed: bool,
    /// How many are selected, if the check has `unchanged`. Only this shows that one is gone.
    compared: Option<usize>,
}

impl<'a> Census<'a> {
    /// Counts all the objects, if a census can follow this check.
    fn take(check: &'a Check, state: &State) -> Option<Self> {
        let facets = check.facets();
        let Rejudge::ByCensus(selection, check) = facets.rejudge else { return None };
        let mut census = Self {
            check,
            kind: check.kind(),
            selection,
            since: facets.since.map(|name| name.as_str()),
            has_unchanged: facets.has_unchanged,
            standings: HashMap::new(),
            described: 0,
            changed: 0,
        };
        for object in state.objects(&check.kind()) {
            census.count(state, object.title());
        }
        Some(census)
    }

    /// Counts the object of this title as it is now, in place of how it was.
    fn count(&mut self, state: &State, title: String) {
        if let Some(before) = self.standings.remove(&title) {
            self.described -= usize::from(before.is_described);
            self.changed -= usize::from(before.has_changed);
        }
        if let Some(object) = self.selected(state, &title) {
            let now = self.standing(state, object);
            self.described += usize::from(now.is_described);
            self.changed += usize::from(now.has_changed);
            self.standings.insert(title, now);
        }
    }

    /// The object of this title, if it exists and is selected.
    fn selected<'s>(&self, state: &'s State, title: &str) -> Option<&'s Value> {
        state.object(&self.kind, title).filter(|object| is_selected(state, self.selection, "default", object))
    }

    fn standing(&self, state: &State, object: &Value) -> Standing {
        let (is_described, _) = self.check.inspect(object);
        let baseline = state.at_end_of(self.since).filter(|_| self.has_unchanged);
        let has_changed = baseline.is_some_and(|then| match self.selected(then, &object.title()) {
            Some(earlier) => self.check.compared_fields(earlier) != self.check.compared_fields(object),
            None => true,
        });
        Standing { is_described, has_changed }
    }

    fn summary(&self) -> Summary {
        let selected = self.standings.len();
        Summary {
            none_is_selected: selected == 0,
            count_holds: self.selection.count.is_none_or(|count| count.holds(selected as u64)),
            none_is_described: self.described == 0,
            all_are_described: self.described == selected,
            none_has_changed: self.changed == 0,
            compared: self.has_unchanged.then_some(selected),
        }
    }
}
