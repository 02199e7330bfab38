//! A cell's upgrade time and outages, night by night.

use indexmap::IndexSet;

use crate::base::Verdict;
use crate::base::text::duration;
use crate::history::PhaseKind;
use crate::report::attempts::is_as_expected;
use crate::report::compare::{OUTAGE_SECONDS, UPGRADE_SECONDS, is_longer};
use crate::report::{CellResult, Outages};

/// So many nights in a row must be long, after at least as many others, before a time has grown.
const NIGHTS_OF_GROWTH: usize = 3;

#[derive(Clone, Copy)]
pub struct Time {
    pub seconds: f64,
    /// It may have been longer, since the cell ended early or a probe did not see all of it.
    pub is_lower_bound: bool,
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.is_lower_bound { "\u{2265}" } else { "" }, duration(self.seconds))
    }
}

pub struct Plot {
    pub title: String,
    /// One for each night. What was not measured is `None`, and never zero.
    pub times: Vec<Option<Time>>,
    pub highest: f64,
    pub has_grown: bool,
}

/// A plot is missing if no night measured it.
pub struct Plots {
    pub upgrade: Option<Plot>,
    /// The longest outage of any subject.
    pub outage: Option<Plot>,
    pub subjects: Vec<Plot>,
}

fn median(mut seconds: Vec<f64>) -> Option<f64> {
    seconds.sort_by(f64::total_cmp);
    Some((seconds.get(seconds.len() / 2)? + seconds[(seconds.len() - 1) / 2]) / 2.0)
}

fn exact(times: &[Option<Time>]) -> Vec<f64> {
    times.iter().flatten().filter(|time| !time.is_lower_bound).map(|time| time.seconds).collect()
}

impl Plot {
    /// `least` is how many seconds a time must grow by to count.
    fn of(title: String, times: Vec<Option<Time>>, least: f64) -> Option<Self> {
        let measured: Vec<_> = times.iter().copied().filter(Option::is_some).collect();
        let highest = measured.iter().flatten().map(|time| time.seconds).reduce(f64::max)?;
        let (earlier, latest) = measured.split_at(measured.len().saturating_sub(NIGHTS_OF_GROWTH));
        let usual = Some(exact(earlier)).filter(|earlier| earlier.len() >= NIGHTS_OF_GROWTH).and_then(median);
        let has_grown =
            usual.is_some_and(|usual| latest.iter().flatten().all(|time| is_longer(usual, time.seconds, least)));
        Some(Self { title, times, highest, has_grown })
    }

    pub fn last_night(&self) -> Option<Time> {
        *self.times.last()?
    }

    pub fn median(&self) -> Option<f64> {
        median(exact(&self.times))
    }

    /// How high a time stands between zero and the highest, from 0 to 1.
    pub fn share(&self, time: Time) -> f64 {
        if self.highest > 0.0 { (time.seconds / self.highest).clamp(0.0, 1.0) } else { 0.0 }
    }
}

/// An upgrade that failed took as long as its deadline, or hardly any time, so only those that ended well count.
fn upgrade_time(cell: &CellResult) -> Option<Time> {
    let is_upgrade = |kind: &Option<PhaseKind>| matches!(kind, Some(PhaseKind::Step { is_upgrade: true, .. }));
    let upgrades: Vec<_> = cell.phases.iter().filter(|phase| is_upgrade(&phase.kind)).collect();
    let has_ended_well = cell.verdict == Verdict::Passed || (!upgrades.is_empty() && upgrades.iter().all(|hop| hop.ok));
    // A cell that went wrong after one hop may have had more to make.
    let time = Time { seconds: cell.upgrade_seconds, is_lower_bound: !is_as_expected(cell.verdict) };
    (has_ended_well && time.seconds > 0.0).then_some(time)
}

fn longest_outage(cell: &CellResult, is_wanted: impl Fn(&Outages) -> bool) -> Option<Time> {
    let wanted = || cell.outages.iter().filter(|outages| is_wanted(outages));
    let is_partly_seen = wanted().any(|outages| outages.spans.is_open || !outages.spans.unknown.is_empty());
    let seconds = wanted().map(|outages| outages.longest).reduce(f64::max)?;
    Some(Time { seconds, is_lower_bound: is_partly_seen || !is_as_expected(cell.verdict) })
}

impl Plots {
    /// `cells` has the cell's result of each night.
    pub fn of(cells: &[Option<&CellResult>]) -> Self {
        let times = |measure: &dyn Fn(&CellResult) -> Option<Time>| -> Vec<_> {
            cells.iter().map(|cell| cell.and_then(measure)).collect()
        };
        let subjects: IndexSet<_> =
            cells.iter().flatten().flat_map(|cell| &cell.outages).map(|of| &of.subject).collect();
        let of_subject = |subject: &String| {
            let times = times(&|cell| longest_outage(cell, |outages| outages.subject == *subject));
            Plot::of(format!("Longest outage of {subject}"), times, OUTAGE_SECONDS)
        };
        Self {
            upgrade: Plot::of("Upgrade time".into(), times(&upgrade_time), UPGRADE_SECONDS),
            outage: Plot::of("Longest outage".into(), times(&|cell| longest_outage(cell, |_| true)), OUTAGE_SECONDS),
            subjects: subjects.into_iter().filter_map(of_subject).collect(),
        }
    }

    pub fn have_grown(&self) -> bool {
        self.upgrade.iter().chain(&self.subjects).any(|plot| plot.has_grown)
    }
}
