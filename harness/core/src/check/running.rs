//! A check that is judged at one moment after another.
//!
//! Judging all objects at each change of one would take time by the square of their number. So a census counts how
//! the selected ones stand, and the check is judged again only when the counts could change its outcome.

use std::collections::HashMap;

use serde_json::Value;

use super::keys::Selection;
use super::{Answer, Check, WrittenCheck, healthy, is_cumulative, judge, objects, select, unchanged};
use crate::base::object::Object;
use crate::history::{Entry, Record, State, kinds};

pub struct Running<'a> {
    pub written: &'a WrittenCheck,
    /// Its outcome is of the latest moment. Its words may be older, unless `judge` came last.
    pub answer: Answer,
    census: Option<Census<'a>>,
}

struct Census<'a> {
    kind: String,
    selection: Selection<'a>,
    /// Of each selected object: whether it is as described, and whether it has changed as it must not.
    standings: HashMap<String, [bool; 2]>,
    totals: [usize; 2],
}

impl<'a> Running<'a> {
    pub fn new(written: &'a WrittenCheck, state: &State) -> Self {
        let check = written.check();
        let counted = match check {
            Check::Pods(pods) => Some((kinds::POD.to_owned(), pods.selection())),
            // Which node a Job is on changes with its pods.
            Check::Jobs(jobs) if jobs.nodes.is_empty() => Some((kinds::JOB.to_owned(), jobs.selection())),
            Check::Object(object) if object.nodes.is_empty() => {
                Some((objects::kind_of(object).key(), object.selection()))
            }
            _ => None,
        };
        let census = counted.map(|(kind, selection)| {
            let mut census = Census { kind: kind.clone(), selection, standings: HashMap::new(), totals: [0; 2] };
            state.objects(&kind).for_each(|object| census.count(check, state, object.title()));
            census
        });
        Self { written, answer: judge(check, state), census }
    }

    pub fn is_cumulative(&self) -> bool {
        is_cumulative(self.written.check())
    }

    pub fn judge(&mut self, state: &State) {
        self.answer = judge(self.written.check(), state);
    }

    /// `state` has just applied `entry`. Counting entries cannot flicker, so those checks wait for `judge`.
    pub fn follow(&mut self, entry: &Entry, state: &State) {
        let check = self.written.check();
        let may_change = match (&entry.record, &mut self.census) {
            (Record::Lines(_) | Record::Probed { .. } | Record::Written { .. }, _) => false,
            (record, _) if record.is_bookkeeping() => false,
            (Record::Object { kind, object } | Record::Deleted { kind, object }, Some(census)) => {
                let before = census.gist(check);
                if *kind == census.kind {
                    census.count(check, state, object.title());
                }
                census.gist(check) != before
            }
            (Record::Object { kind, object } | Record::Deleted { kind, object }, None)
                if kind == kinds::POD && matches!(check, Check::Healthy(_)) =>
            {
                healthy::depends_on_pod(object)
            }
            (Record::Object { kind, .. } | Record::Deleted { kind, .. }, None) => {
                kind != kinds::EVENT && !is_cumulative(check)
            }
            // These change what is selected, or what it is compared with.
            (Record::StepEnded { .. } | Record::NodeAdded { .. }, Some(_)) => {
                return *self = Self::new(self.written, state);
            }
            (record, Some(census)) => matches!(record, Record::Sight { kind, .. } if *kind == census.kind),
            (_, None) => !is_cumulative(check),
        };
        if may_change {
            self.judge(state);
        }
    }
}

impl Census<'_> {
    fn count(&mut self, check: &Check, state: &State, title: String) {
        let object = state
            .object(&self.kind, &title)
            .filter(|object| select::is_selected(state, self.selection, "default", object));
        let now = object.map(|object| self.standing(check, state, object));
        let before = match now {
            Some(now) => self.standings.insert(title, now),
            None => self.standings.remove(&title),
        };
        for (index, total) in self.totals.iter_mut().enumerate() {
            *total =
                *total + usize::from(now.unwrap_or_default()[index]) - usize::from(before.unwrap_or_default()[index]);
        }
    }

    fn standing(&self, check: &Check, state: &State, object: &Value) -> [bool; 2] {
        let then = state.at_end_of(check.since().map(|name| name.as_str())).filter(|_| check.has_unchanged());
        let earlier = then.and_then(|then| {
            then.object(&self.kind, &object.title())
                .filter(|earlier| select::is_selected(then, self.selection, "default", earlier))
        });
        let respects = |object| match check {
            Check::Pods(check) => unchanged::respects_of_pod(check, object),
            Check::Object(check) => unchanged::respects_of_object(check, object),
            _ => Vec::new(),
        };
        let (holds, _) = match check {
            Check::Pods(check) => objects::find_in_pod(check, object),
            Check::Jobs(check) => objects::find_in_job(check, object),
            Check::Object(check) => objects::find_in_object(check, object),
            _ => unreachable!("only these have a census"),
        };
        [holds, then.is_some() && earlier.is_none_or(|earlier| respects(earlier) != respects(object))]
    }

    /// All that the outcome depends on.
    fn gist(&self, check: &Check) -> ([bool; 5], Option<usize>) {
        let (selected, [described, changed]) = (self.standings.len(), self.totals);
        let is_enough = self.selection.count.is_none_or(|count| count.holds(selected as u64));
        (
            [selected == 0, is_enough, described == 0, described == selected, changed == 0],
            check.has_unchanged().then_some(selected),
        )
    }
}
