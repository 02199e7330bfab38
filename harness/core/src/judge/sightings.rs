//! Keeps what each check of a list saw last, for the reports. No verdict depends on it.

use crate::check::{Answer, Outcome, WrittenCheck};
use crate::history::{CheckList, Sighting, Standing};

pub struct Sightings<'a> {
    checks: &'a [WrittenCheck],
    /// One for each of those.
    latest: Vec<Latest>,
    /// When the checks began to be watched, if they must hold over time.
    pub from: Option<f64>,
}

struct Latest {
    answer: Answer,
    at: f64,
    /// Some of its time went unseen, which no later answer makes up for.
    has_gap: bool,
}

impl<'a> Sightings<'a> {
    pub fn of(checks: &'a [WrittenCheck], now: f64) -> Self {
        let unjudged = |_| Latest { answer: Answer::unknown("it was never judged"), at: now, has_gap: false };
        Self { checks, latest: checks.iter().map(unjudged).collect(), from: None }
    }

    pub fn note(&mut self, check: &WrittenCheck, answer: &Answer, at: f64) {
        let Some(latest) = self.latest_of(check) else { return };
        if !latest.has_gap || is_unmet(answer) {
            (latest.answer, latest.at) = (answer.clone(), at);
        }
    }

    /// Notes that the check could not see for some of the time in which it must hold.
    pub fn note_gap(&mut self, check: &WrittenCheck, why: &str, at: f64) {
        if let Some(latest) = self.latest_of(check).filter(|latest| !latest.has_gap) {
            *latest = Latest { answer: Answer::unknown(why), at, has_gap: true };
        }
    }

    fn latest_of(&mut self, check: &WrittenCheck) -> Option<&mut Latest> {
        let index = self.checks.iter().position(|own| std::ptr::eq(own, check))?;
        self.latest.get_mut(index)
    }

    /// `has_failed` says whether a check that is not met has had all its time. If not, it is only undecided.
    pub fn told(&self, list: CheckList, has_failed: impl Fn(&WrittenCheck) -> bool) -> Vec<Sighting> {
        let sighting = |(index, (check, Latest { answer, at, .. })): (usize, (&WrittenCheck, &Latest))| {
            let standing = match answer.outcome {
                Outcome::Met => Standing::Held,
                _ if is_unmet(answer) && has_failed(check) => Standing::Unmet,
                _ => Standing::Unknown,
            };
            Sighting { list, index, standing, seen: answer.seen.clone(), from: self.from, at: *at }
        };
        self.checks.iter().zip(&self.latest).enumerate().map(sighting).collect()
    }
}

fn is_unmet(answer: &Answer) -> bool {
    matches!(answer.outcome, Outcome::Unproven | Outcome::Pending | Outcome::Stuck | Outcome::Impossible)
}
