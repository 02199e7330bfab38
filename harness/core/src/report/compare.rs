//! What changed between two runs.

pub(super) mod failure;
pub(super) mod inputs;

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::attempts::{is_as_expected, is_finding};
use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::{duration, some_of};
use failure::{is_same_failure, told};

/// Times vary from run to run, so one is longer only by this factor, and by these seconds too.
const FACTOR: f64 = 1.2;
pub(super) const OUTAGE_SECONDS: f64 = 0.5;
pub(super) const UPGRADE_SECONDS: f64 = 5.0;

pub(super) fn is_longer(then: f64, now: f64, least: f64) -> bool {
    now > then * FACTOR && now > then + least
}

/// A kind of change, in the order in which they are listed. `--fail-on` takes their names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum)]
pub enum Change {
    /// A new failure, which always exits 1
    Failure,
    /// A new error
    Error,
    #[value(skip)]
    Fixed,
    /// A cell that fails at another step, or for another cause
    Cause,
    #[value(skip)]
    CauseOfError,
    /// A longer outage
    Outage,
    /// A longer upgrade
    Upgrade,
    /// A newly flaky cell
    Flaky,
    /// A cell that is gone, or newly skipped
    Missing,
    #[value(skip)]
    NewCell,
    #[value(skip)]
    OtherVerdict,
    /// A version that changed
    Version,
    /// A scenario that changed
    Scenario,
}

impl Change {
    fn title(self) -> &'static str {
        match self {
            Self::Failure => "New failures",
            Self::Error => "New errors",
            Self::Fixed => "Fixed",
            Self::Cause => "Failing for another cause",
            Self::CauseOfError => "Errors for another cause",
            Self::Outage => "Longer outages",
            Self::Upgrade => "Longer upgrades",
            Self::Flaky => "Newly flaky",
            Self::Missing => "No longer run",
            Self::NewCell => "New cells",
            Self::OtherVerdict => "Other changes of verdict",
            Self::Version => "Changed versions",
            Self::Scenario => "Changed scenarios",
        }
    }
}

#[derive(Default)]
pub struct Changes(BTreeMap<Change, Vec<String>>);

impl Changes {
    pub fn between(before: &RunResult, after: &RunResult) -> Self {
        let mut earlier: HashMap<_, _> = before.cells.iter().map(|cell| (&cell.id, cell)).collect();
        let mut changes = Self::default();
        // One new release or one edit reaches many cells, and is told once.
        let mut cells_by_input: IndexMap<_, Vec<_>> = IndexMap::new();
        for now in &after.cells {
            let Some(then) = earlier.remove(&now.id) else {
                changes.add_new_cell(now);
                continue;
            };
            changes.add_verdict(then, now);
            changes.add_times(then, now);
            let versions = inputs::changed_versions(then, now).into_iter().map(|change| (Change::Version, change));
            let is_edited = inputs::has_scenario_changed(then, now) == Some(true);
            for input in versions.chain(is_edited.then(|| (Change::Scenario, now.scenario.clone()))) {
                cells_by_input.entry(input).or_default().push(now.id.clone());
            }
        }
        for cell in before.cells.iter().filter(|cell| earlier.contains_key(&cell.id)) {
            changes.add(Change::Missing, cell.id.clone());
        }
        for ((change, what), cells) in cells_by_input {
            changes.add(change, format!("{what}, in {}", some_of(cells, "; ")));
        }
        changes
    }

    fn add(&mut self, change: Change, line: String) {
        self.0.entry(change).or_default().push(line);
    }

    fn add_new_cell(&mut self, cell: &CellResult) {
        match cell.verdict {
            Verdict::Error => self.add(Change::Error, format!("{}: new, and {}", cell.id, told(cell))),
            verdict if is_finding(verdict) => {
                self.add(Change::Failure, format!("{}: new, and {}", cell.id, told(cell)))
            }
            _ => self.add(Change::NewCell, format!("{}: {}", cell.id, told(cell))),
        }
    }

    fn add_verdict(&mut self, then: &CellResult, now: &CellResult) {
        if now.flaky && !then.flaky {
            self.add(Change::Flaky, format!("{}: {}", now.id, now.repeats().unwrap_or_default()));
        }
        let turned = || format!("was {}, is {}", then.verdict, told(now));
        let both = || format!("is {}\n    was {}", told(now), told(then));
        let (change, mut what) = match (then.verdict, now.verdict) {
            (old, new) if is_finding(new) && !is_finding(old) => (Change::Failure, turned()),
            (_, new) if is_finding(new) && !is_same_failure(then, now) => (Change::Cause, both()),
            (Verdict::Error, Verdict::Error) if !is_same_failure(then, now) => (Change::CauseOfError, both()),
            (old, new) if old == new => return,
            (_, Verdict::Error) => (Change::Error, turned()),
            (_, Verdict::Skipped) => (Change::Missing, turned()),
            (old, new) if old.is_bad() => (Change::Fixed, format!("is {new}, was {}", told(then))),
            _ => (Change::OtherVerdict, turned()),
        };
        let changed = inputs::changed_inputs(then, now);
        if !changed.is_empty() {
            what += &format!("\n    changed: {}", changed.join(", "));
        }
        self.add(change, format!("{}: {what}", now.id));
    }

    fn add_times(&mut self, then: &CellResult, now: &CellResult) {
        let longer = |then: f64, now: f64, least: f64| {
            is_longer(then, now, least).then(|| format!("{}, was {}", duration(now), duration(then)))
        };
        // An error may have ended the earlier cell before its outages came.
        for outages in now.outages.iter().filter(|_| is_as_expected(then.verdict) || is_finding(then.verdict)) {
            let Some(earlier) = then.outages.iter().find(|earlier| earlier.subject == outages.subject) else {
                continue;
            };
            let longest =
                longer(earlier.longest, outages.longest, OUTAGE_SECONDS).map(|times| format!("at the longest {times}"));
            let total = longer(earlier.total, outages.total, OUTAGE_SECONDS).map(|times| format!("in all {times}"));
            if let Some(change) = longest.or(total) {
                self.add(Change::Outage, format!("{}: {} {change}", now.id, outages.subject));
            }
        }
        // An upgrade that failed took as long as its deadline, or hardly any time.
        let is_comparable = [then, now].iter().all(|cell| cell.verdict == Verdict::Passed);
        if let Some(times) =
            longer(then.upgrade_seconds, now.upgrade_seconds, UPGRADE_SECONDS).filter(|_| is_comparable)
        {
            self.add(Change::Upgrade, format!("{}: {times}", now.id));
        }
    }

    pub fn has(&self, change: Change) -> bool {
        self.0.contains_key(&change)
    }
}

impl std::fmt::Display for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_empty() {
            return f.write_str("nothing changed");
        }
        let section = |(change, lines): (&Change, &Vec<String>)| {
            format!("{} ({})\n  {}", change.title(), lines.len(), lines.join("\n  "))
        };
        f.write_str(&self.0.iter().map(section).collect::<Vec<_>>().join("\n\n"))
    }
}
