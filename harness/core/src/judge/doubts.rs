//! Finds the checks that a replay cannot decide, because they read a value that the stored run does not hold.
//!
//! The live run judged true values. So a check that is as it ran, and comes out as it did then, is beyond doubt. So is
//! one whose answer no removed value could change. Any other check that reads a removed value is undecided.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::base::Verdict;
use crate::base::object::Object;
use crate::check::{self, Check, WrittenCheck};
use crate::history::{Entry, Facts, Record, Source, State, marker};
use crate::scenario::Cell;
use crate::scenario::step::{Action, OnFailure, Step};
use crate::values::{Absent, Expected, FieldPath, Pattern, late};

/// How the steps of a history came out, and its verdict.
#[derive(Default)]
pub struct Outcomes {
    /// By the step's number.
    steps: BTreeMap<usize, Ending>,
    verdict: Option<Verdict>,
}

struct Ending {
    error: Option<String>,
    /// Whether the scenario allows that. It is known once the step's phase has ended.
    is_allowed: Option<bool>,
}

/// It must be fed the entries that a replay gives out.
pub struct Doubts<'a> {
    ran: &'a Cell,
    cell: &'a Cell,
    replayed: Outcomes,
    readers: Vec<ObjectReader<'a>>,
    /// The sources of texts from which something was removed.
    cleaned: HashSet<Source>,
    /// The references from whose values something was removed.
    cleaned_references: HashSet<String>,
}

/// The first thing that a replay cannot decide.
pub struct Undecided {
    /// The number of its step. The scenario's `throughout` and a signature have none.
    pub step: Option<usize>,
    pub message: String,
}

/// A check of objects, and what it has met in them.
struct ObjectReader<'a> {
    check: &'a WrittenCheck,
    kind: String,
    reads_removed: bool,
    /// A value became a known secret between two versions of an object, which so differ though nothing changed.
    may_see_false_change: bool,
    /// What `unchanged` last found in each object.
    compared: HashMap<String, Value>,
}

/// Which answers of a check would be the same if nothing had been removed.
#[derive(Clone, Copy, PartialEq)]
enum Sure {
    Always,
    IfMet,
    IfNotMet,
    Never,
}

impl Outcomes {
    pub fn feed(&mut self, entry: &Entry) {
        match &entry.record {
            Record::StepEnded { number, error, .. } => {
                self.steps.insert(*number, Ending { error: error.clone(), is_allowed: None });
            }
            Record::PhaseEnded { ok } => {
                self.steps.values_mut().last().map(|step| step.is_allowed.get_or_insert(*ok));
            }
            Record::Concluded { verdict, .. } => self.verdict = Some(*verdict),
            _ => {}
        }
    }

    fn of_step(&self, number: usize) -> Option<(bool, Option<bool>)> {
        self.steps.get(&number).map(|step| (step.error.is_some(), step.is_allowed))
    }
}

impl Ending {
    fn blames(&self, check: &WrittenCheck) -> bool {
        self.error.as_ref().is_some_and(|error| error.contains(check.as_written()))
    }

    fn has_lost_text(&self) -> bool {
        self.error.as_deref().is_some_and(marker::is_in)
    }
}

impl<'a> Doubts<'a> {
    /// `ran` is the cell of the history's header, and `cell` is the one that it is judged by.
    pub fn new(ran: &'a Cell, cell: &'a Cell) -> Self {
        let readers = cell.checks().filter_map(ObjectReader::of).collect();
        Self {
            ran,
            cell,
            replayed: Outcomes::default(),
            readers,
            cleaned: HashSet::new(),
            cleaned_references: HashSet::new(),
        }
    }

    pub fn feed(&mut self, entry: &Entry) {
        self.replayed.feed(entry);
        match &entry.record {
            Record::Object { kind, object } => {
                self.readers.iter_mut().filter(|reader| reader.kind == *kind).for_each(|reader| reader.look_at(object))
            }
            Record::Examined { subject, found: Some(found), .. }
                if found.iter().flat_map(Facts::values).any(|fact| marker::is_in(fact)) =>
            {
                self.cleaned.insert(Source::Examine(subject.clone()));
            }
            Record::Http { request, result } if result.bodies().any(marker::is_in) => {
                self.cleaned.insert(Source::Http(request.clone()));
            }
            Record::Bound { reference, text, .. } if marker::is_in(text) => {
                self.cleaned_references.insert(reference.clone());
            }
            _ => {}
        }
    }

    /// `stored_numbers` gives for a step's number that of the stored step in whose time it was judged. `state` is the
    /// one that the replay ended with.
    pub fn undecided(
        &self,
        live: &Outcomes,
        stored_numbers: &HashMap<usize, usize>,
        state: &State,
    ) -> Option<Undecided> {
        let agrees = |number: &usize| {
            let stored = stored_numbers.get(number);
            stored.map_or(self.replayed.steps[number].error.is_none(), |stored| {
                self.replayed.of_step(*number) == live.of_step(*stored)
            })
        };
        let of_step = |(number, step): (usize, &Step)| {
            let ending = self.replayed.steps.get(&number)?;
            let stored = stored_numbers.get(&number).and_then(|stored| {
                Some((&self.ran.scenario.steps[stored - 1].value, live.steps.get(stored)?, *stored))
            });
            let is_as_it_ran =
                stored.is_some_and(|(_, _, stored)| self.is_judged_alike(number, stored)) && agrees(&number);
            if is_as_it_ran {
                return None;
            }
            let held_live = |check: &WrittenCheck| {
                stored.is_some_and(|(step, ending, _)| {
                    ending.error.is_none() && replayed_checks(step).any(|own| own.text == check.text)
                })
            };
            let open = replayed_checks(step).find(|check| {
                let is_met = !ending.blames(check);
                !(self.sureness(check, None, state).covers(is_met) || (is_met && held_live(check)))
            });
            let what =
                open.map(|check| check.as_written().to_owned()).or_else(|| self.open_excuse(number, step, ending))?;
            Some(Undecided::new(Some(number), &what))
        };
        let all_agree = self.replayed.steps.keys().all(agrees);
        self.cell
            .steps()
            .find_map(of_step)
            .or_else(|| self.in_throughout(all_agree, state))
            .or_else(|| self.in_signatures(all_agree && self.replayed.verdict == live.verdict, state))
    }

    fn is_judged_alike(&self, number: usize, stored: usize) -> bool {
        let [own, of_run] = [self.cell.step_as_typed(number), self.ran.step_as_typed(stored)];
        ["expect", "throughout", "within", "for", "fails", "may-fail"].iter().all(|key| own[key] == of_run[key])
    }

    /// A `fails` or `may-fail` that may have matched, or not, only because of what was removed.
    fn open_excuse(&self, number: usize, step: &Step, ending: &Ending) -> Option<String> {
        let (key, pattern) = match &step.on_failure {
            OnFailure::MustFail(pattern) => ("fails", pattern),
            OnFailure::MayFail(pattern) => ("may-fail", pattern),
            OnFailure::Stop | OnFailure::Continue => return None,
        };
        let is_plain = !self.cell.step_as_typed(number)[key].is_object() && !marker::may_overlap(&pattern.to_string());
        let was_found = is_plain && ending.is_allowed == Some(true);
        (ending.has_lost_text() && !was_found).then(|| format!("{key}: {pattern}"))
    }

    fn in_throughout(&self, all_agree: bool, state: &State) -> Option<Undecided> {
        let checks = &self.cell.scenario.throughout.as_ref()?.checks;
        if all_agree && self.cell.resolved()["throughout"] == self.ran.resolved()["throughout"] {
            return None;
        }
        let is_met = |check: &WrittenCheck| !self.replayed.steps.values().any(|ending| ending.blames(check));
        let open = checks.iter().find(|check| !self.sureness(check, None, state).covers(is_met(check)))?;
        Some(Undecided::new(None, open.as_written()))
    }

    fn in_signatures(&self, all_agree: bool, state: &State) -> Option<Undecided> {
        if all_agree && self.cell.resolved()["bug"] == self.ran.resolved()["bug"] {
            return None;
        }
        let have_held = self.replayed.verdict == Some(Verdict::Reproduced);
        self.cell.scenario.bug.iter().find_map(|bug| {
            let (number, _) = self.cell.steps().find(|(_, step)| step.is_named(&bug.at))?;
            let ending = self.replayed.steps.get(&number)?;
            let open = bug.signature.iter().find(|check| match self.sureness(check, Some(ending), state) {
                Sure::Always => false,
                Sure::IfMet => !have_held,
                Sure::IfNotMet | Sure::Never => true,
            })?;
            Some(Undecided::new(None, open.as_written()))
        })
    }

    /// `ending` is that of the step which an `error` check is about.
    fn sureness(&self, check: &WrittenCheck, ending: Option<&Ending>, state: &State) -> Sure {
        let reads_cleaned_text = check::sources(check.check()).iter().any(|source| self.cleaned.contains(source));
        let has_cleaned_reference =
            late::references(&check.text).any(|(_, reference)| self.cleaned_references.contains(reference));
        if marker::is_in(&check.text) || reads_cleaned_text || has_cleaned_reference {
            return Sure::Never;
        }
        match check.check() {
            Check::Logs(logs) => {
                let mut probe = logs.clone();
                (probe.message, probe.absent, probe.count) = (any_marker(), None, None);
                let search = Search { message: &logs.message, absent: &logs.absent, has_count: logs.count.is_some() };
                search.sureness(check, &Check::Logs(probe), state)
            }
            Check::Events(events) => {
                let mut probe = events.clone();
                (probe.message, probe.absent, probe.count) = (any_marker(), None, None);
                let has_count = events.count.is_some();
                let search = Search { message: &events.message, absent: &events.absent, has_count };
                search.sureness(check, &Check::Events(probe), state)
            }
            Check::Error(pattern) if ending.is_some_and(Ending::has_lost_text) => {
                if is_plain_text(check, pattern) {
                    Sure::IfMet
                } else {
                    Sure::Never
                }
            }
            Check::Avc(_) => {
                let mut files =
                    state.denials.iter().flat_map(|(_, seen)| seen.denial.name.iter().chain(&seen.denial.path));
                if files.any(|file| marker::is_in(file)) { Sure::Never } else { Sure::Always }
            }
            _ => match self.readers.iter().find(|reader| std::ptr::eq(reader.check, check)) {
                Some(reader) if reader.reads_removed => Sure::Never,
                Some(reader) if reader.may_see_false_change => Sure::IfMet,
                _ => Sure::Always,
            },
        }
    }
}

impl Undecided {
    fn new(step: Option<usize>, what: &str) -> Self {
        let place = step.map_or(String::new(), |number| format!("at step {number}, "));
        Self { step, message: format!("{place}{what} reads a value that was removed from the stored run as a secret") }
    }
}

impl Sure {
    fn covers(self, is_met: bool) -> bool {
        self == Self::Always || self == if is_met { Self::IfMet } else { Self::IfNotMet }
    }
}

/// The keys of a check that looks for text.
struct Search<'a> {
    message: &'a Option<Pattern>,
    absent: &'a Option<Absent>,
    has_count: bool,
}

impl Search<'_> {
    /// `probe` looks for markers where the check looks for its text. Plain text that is found was there, and any other
    /// may have been in what was removed.
    fn sureness(&self, check: &WrittenCheck, probe: &Check, state: &State) -> Sure {
        let (pattern, must_be_absent) = match (self.absent, self.message) {
            (Some(Absent::Pattern(pattern)), _) | (Some(Absent::Flag(true)), Some(pattern)) => (pattern, true),
            (_, Some(pattern)) => (pattern, false),
            (_, None) => return Sure::Always,
        };
        // A probe that selects by a reference would look in the wrong place.
        let may_read_removed = late::is_in(&format!("{probe:?}")) || check::judge(probe, state).is_met();
        match (may_read_removed, is_plain_text(check, pattern) && !self.has_count) {
            (false, _) => Sure::Always,
            (true, false) => Sure::Never,
            (true, true) if must_be_absent => Sure::IfNotMet,
            (true, true) => Sure::IfMet,
        }
    }
}

impl<'a> ObjectReader<'a> {
    fn of(check: &'a WrittenCheck) -> Option<Self> {
        matches!(check.check(), Check::Object(_) | Check::Pods(_)).then_some(())?;
        let kind = check::sources(check.check()).into_iter().find_map(|source| match source {
            Source::Kind(kind) => Some(kind.key()),
            _ => None,
        })?;
        Some(Self { check, kind, reads_removed: false, may_see_false_change: false, compared: HashMap::new() })
    }

    fn look_at(&mut self, object: &Value) {
        let keys = match self.check.check() {
            Check::Object(keys) => keys,
            Check::Pods(keys) if keys.waiting.is_some() => {
                self.reads_removed |= object.containers().any(|container| has_marker(&container["state"]["waiting"]));
                return;
            }
            _ => return,
        };
        let is_selected = keys.name.as_ref().is_none_or(|name| name == object.name() || late::is_in(name))
            && keys.selector.as_ref().is_none_or(|selector| selector.matches(object.labels()));
        if !is_selected {
            return;
        }
        let mut valued = keys.fields.iter().filter(|(_, expected)| !matches!(expected, Expected::Exists(_)));
        self.reads_removed |= valued.any(|(path, _)| path.find(object).into_iter().any(has_marker));
        self.reads_removed |=
            keys.fields.keys().chain(keys.unchanged.iter()).any(|path| filters_on_marker(path, object));

        let found: Value = keys.unchanged.iter().flat_map(|path| path.find(object)).cloned().collect();
        // Only a digest tells whether a removed value changed.
        self.reads_removed |= found.to_string().contains(marker::PLAIN);
        let earlier = self.compared.insert(object.title(), found.clone());
        self.may_see_false_change |= earlier.is_some_and(|earlier| differ_in_markers(&earlier, &found));
    }
}

/// The checks of a step that a replay judges. Those that its action and its faults waited for are over and done.
fn replayed_checks(step: &Step) -> impl Iterator<Item = &WrittenCheck> {
    step.action.checks().iter().filter(|_| matches!(step.action, Action::Expect(_))).chain(step.throughout.iter())
}

fn any_marker() -> Option<Pattern> {
    Pattern::text(marker::START.into()).ok()
}

fn is_plain_text(check: &WrittenCheck, pattern: &Pattern) -> bool {
    !check.text.contains("regex: ") && !marker::may_overlap(&pattern.to_string())
}

fn has_marker(value: &Value) -> bool {
    marker::is_in(&value.to_string())
}

/// Whether a filter such as `[?@.value=='x']` chooses among values that were removed. Names never are.
fn filters_on_marker(path: &FieldPath, object: &Value) -> bool {
    path.written.match_indices("[?").any(|(at, _)| {
        let filter = path.written[at..].split(']').next().unwrap_or_default();
        let is_by_name = filter.matches('@').count() == filter.matches("@.name").count();
        let above = FieldPath::try_from(path.written[..at].to_owned());
        !is_by_name && above.map_or(has_marker(object), |above| above.find(object).into_iter().any(has_marker))
    })
}

fn differ_in_markers(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::String(before), Value::String(after)) => {
            marker::around(before).count() != marker::around(after).count()
        }
        (Value::Array(before), Value::Array(after)) => before.iter().zip(after).any(|(a, b)| differ_in_markers(a, b)),
        (Value::Object(before), Value::Object(_)) => before.iter().any(|(key, a)| differ_in_markers(a, &after[key])),
        _ => false,
    }
}
