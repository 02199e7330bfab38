//! Whether two results went wrong in the same way, though no two runs use quite the same words.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::inputs::has_scenario_changed;
use crate::base::Verdict;
use crate::base::text::{gist, some_of};
use crate::history::FailedStep;
use crate::report::CellResult;

/// What differs from run to run, and has letters that `gist` would leave.
static PARTICULARS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
          \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b            # a UID
        | \b([0-9a-f]{1,4}::?){2,}[0-9a-f]{1,4}\b                  # an IPv6 address or a MAC address
        | \b[0-9a-f]{1,4}::([0-9a-f]{1,4}\b)?
        | \b(veth|cali|lxc|0x)[0-9a-f]+\b                          # a pod's interface, or a pointer
        | \bv\d+\.\d+[-+.\w]*                                      # a version
        | \b(\d[\d.]*(ns|us|(?u:µ)s|ms|s|m|h|d))+\b                # a duration
        | \b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b";
    Regex::new(pattern).expect("a valid pattern")
});

/// The numbers that say what went wrong: exit codes, signals and HTTP statuses.
static CODES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:exited|code|status|signal|answered|HTTP(?:/[\d.]+)?)[:= ]+(\d{1,3})\b")
        .expect("a valid pattern")
});

/// The words of each failed step. They are sets, since the same failure may list more pods, or in another order.
#[derive(PartialEq)]
pub struct Fingerprint(Verdict, Vec<BTreeSet<String>>);

fn codes(text: &str) -> impl Iterator<Item = String> {
    CODES.captures_iter(text).map(|found| found[1].to_owned())
}

fn words(text: &str) -> BTreeSet<String> {
    let plain = PARTICULARS.replace_all(text, " ");
    let plain = gist(&plain);
    // Without its last s, "2 pods" equals "1 pod".
    let singular = plain.split(|c: char| !c.is_alphabetic()).map(|word| word.trim_end_matches('s'));
    singular.filter(|word| !word.is_empty()).map(str::to_owned).chain(codes(text)).collect()
}

fn words_of_step(failure: &FailedStep) -> BTreeSet<String> {
    let mut all = words(&failure.step);
    match &failure.diagnosis {
        // Once the cause is known, the rest of the message matters only for which check failed, and with what code.
        Some(diagnosis) => {
            let checks = failure.message.lines().filter(|line| line.trim_start().starts_with("expected "));
            all.extend(checks.chain([diagnosis.cause.as_str()]).flat_map(words).chain(codes(&failure.message)));
        }
        None => all.extend(words(&failure.message)),
    }
    all
}

impl Fingerprint {
    pub fn of(cell: &CellResult) -> Self {
        let cause = cell.cause.as_deref().unwrap_or_default();
        let mut steps: Vec<_> = cell.failures.iter().map(words_of_step).collect();
        match steps.first_mut() {
            // A long cause is cut in the middle of a word, and its step has the whole of it.
            Some(_) if cause.ends_with("...") && cell.verdict != Verdict::Error => {}
            Some(first) => first.extend(words(cause)),
            None => steps.push(words(cause)),
        }
        Self(cell.verdict, steps)
    }
}

/// Whether the same steps of one cell failed, by the same checks and for the same cause.
pub fn is_same_failure(then: &CellResult, now: &CellResult) -> bool {
    // The first release has a step's number only in its title.
    fn numbers(cell: &CellResult) -> impl Iterator<Item = Option<&str>> {
        cell.failures.iter().map(|failure| failure.step.split_once(". ").map(|(number, _)| number))
    }
    let may_be_renumbered = has_scenario_changed(then, now) == Some(true);
    (may_be_renumbered || numbers(then).eq(numbers(now))) && Fingerprint::of(then) == Fingerprint::of(now)
}

/// The verdict, the step that failed first and its cause, and then any other steps that failed.
pub fn told(cell: &CellResult) -> String {
    // The cause of an error is not that of a step which had shown an expected bug.
    let failures = cell.failures.iter().filter(|_| cell.verdict != Verdict::Error);
    let steps: Vec<_> = failures.map(|failure| format!("\"{}\"", failure.step)).collect();
    let mut told = cell.verdict.to_string();
    told.extend(steps.first().map(|step| format!(" at {step}")));
    told.extend(cell.cause.as_ref().map(|cause| format!(": {cause}")));
    if steps.len() > 1 {
        told += &format!(" (and later at {})", some_of(steps.into_iter().skip(1), ", "));
    }
    told
}
