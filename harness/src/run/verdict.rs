//! From what the steps did, and the bugs that the scenario expects, to a cell's verdict.

use serde::{Deserialize, Serialize};

use crate::check::{self, Running};
use crate::history::{Entry, Record, State};
use crate::scenario::check::Check;
use crate::scenario::{Bug, Cell};
use crate::text::indented;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Reproduced,
    Skipped,
    Failed,
    NotReproduced,
    Error,
}

impl Verdict {
    /// Whether someone must look at it.
    pub fn is_bad(self) -> bool {
        self >= Self::Failed
    }

    /// A finding outweighs an error of the harness, as it does in the exit code.
    pub fn gravity(self) -> usize {
        let order = [Self::Skipped, Self::Passed, Self::Reproduced, Self::Error, Self::NotReproduced, Self::Failed];
        order.iter().position(|other| *other == self).unwrap_or_default()
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&crate::yaml::plain(&serde_json::json!(self)))
    }
}

/// The signature's checks that held at no moment since the bug's step began, each with what was last seen.
/// `None` if that step never began.
fn unmet_signature(bug: &Bug, entries: impl Iterator<Item = Entry>) -> Option<Vec<String>> {
    let (mut entries, mut state) = (entries, State::default());
    entries.find(|entry| {
        state.apply(entry);
        matches!(&entry.record, Record::StepStarted { name: Some(name), .. } if *name == bug.at.value)
    })?;
    let (of_error, others): (Vec<_>, Vec<_>) =
        bug.signature.iter().partition(|check| matches!(check.check(), Check::Error(_)));
    let mut unmet: Vec<_> = others.into_iter().map(|check| Running::new(check, &state)).collect();
    let (mut of_error, mut has_ended) = (of_error, false);
    // At the step's start any absence would hold, so the checks that count entries count only in the end.
    let is_open = |check: &Running<'_>| check.is_cumulative() || !check.answer.is_met();
    for entry in entries {
        unmet.retain(is_open);
        state.apply(&entry);
        unmet.iter_mut().for_each(|check| check.follow(&entry, &state));
        if let Record::StepEnded { error, .. } = &entry.record
            && !std::mem::replace(&mut has_ended, true)
        {
            of_error.retain(|check| error.is_none() || !check::judge(check.check(), &state).is_met());
        }
    }
    unmet.retain(is_open);
    unmet.iter_mut().for_each(|check| check.judge(&state));
    let unmet = unmet.iter().filter(|check| !check.answer.is_met());
    let told = unmet
        .map(|check| format!("{}\n{}", check.written.text, indented(&check.answer.seen, "  ")).trim_end().to_owned());
    Some(
        told.chain(of_error.iter().map(|check| format!("{}\n  the step's error does not say that", check.text)))
            .collect(),
    )
}

/// `failed_steps` holds the name of each step whose failure counts, or `None` for one with no name.
pub fn decide<E: Iterator<Item = Entry>>(
    cell: &Cell,
    failed_steps: &[Option<&str>],
    entries: impl Fn() -> E,
) -> (Verdict, Option<String>) {
    let (mut reproduced_at, mut absent, mut mismatch) = (Vec::new(), None, None);
    for bug in cell.scenario.bug.iter() {
        let Some(unmet) = unmet_signature(bug, entries()) else { continue };
        let (at, called) =
            (bug.at.as_str(), bug.link.as_ref().map_or("the bug".to_owned(), |link| format!("the bug {link}")));
        match (cell.is(bug.when.as_ref()), failed_steps.contains(&Some(at))) {
            (true, true) if unmet.is_empty() => reproduced_at.push(Some(at)),
            (true, true) => {
                mismatch = Some(format!(
                    "{at} failed, but not as {called}; of its signature, this never held:\n{}",
                    unmet.join("\n")
                ))
            }
            (true, false) if !bug.intermittent => {
                absent = Some(format!("{at} passed, although this cell should show {called}"))
            }
            (false, _) if unmet.is_empty() => {
                return (
                    Verdict::Failed,
                    Some(format!("this cell is a control, and shows the whole signature of {called}")),
                );
            }
            _ => {}
        }
    }
    if failed_steps.iter().any(|step| !reproduced_at.contains(step)) {
        (Verdict::Failed, mismatch)
    } else if absent.is_some() {
        (Verdict::NotReproduced, absent)
    } else {
        (if reproduced_at.is_empty() { Verdict::Passed } else { Verdict::Reproduced }, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::ScenarioFile;
    use crate::yaml::Source;

    /// The verdict of the cell `fixed=FIXED`, after steps that ended with these errors.
    fn verdict(fixed: bool, bug_keys: &str, errors: &[Option<&str>]) -> Verdict {
        let text = format!(
            "{{hopcheck: 1, name: x, matrix: {{fixed: [false, true]}}, cluster: {{version: 1.33.4}},
              steps: [{{name: first, exec: a, continue: true}}, {{name: second, exec: b}}],
              bug: {{when: {{fixed: false}}, at: second, signature: [error: boom], {bug_keys}}}}}"
        );
        let cells = ScenarioFile::parse(Source::new("x.yaml", &text)).unwrap().cells(&Default::default()).unwrap();
        let (mut entries, mut failed) = (Vec::new(), Vec::new());
        for (name, error) in ["first", "second"].into_iter().zip(errors) {
            let records = [
                Record::StepStarted { number: 0, name: Some(name.into()) },
                Record::StepEnded { number: 0, error: error.map(Into::into) },
            ];
            entries.extend(records.map(|record| Entry { at: 0.0, record }));
            failed.extend(error.map(|_| Some(name)));
        }
        decide(&cells[usize::from(fixed)], &failed, || entries.iter().cloned()).0
    }

    #[test]
    fn only_the_expected_failure_at_the_expected_step_is_a_reproduction() {
        assert_eq!(verdict(false, "", &[None, Some("boom")]), Verdict::Reproduced);
        assert_eq!(verdict(false, "", &[None, Some("something else")]), Verdict::Failed);
        assert_eq!(verdict(false, "", &[Some("boom"), None]), Verdict::Failed);
        assert_eq!(verdict(false, "", &[Some("boom"), Some("boom")]), Verdict::Failed);
        assert_eq!(verdict(false, "", &[None, None]), Verdict::NotReproduced);
        assert_eq!(verdict(false, "intermittent: true", &[None, None]), Verdict::Passed);
    }

    #[test]
    fn a_control_passes_only_when_it_is_clean() {
        assert_eq!(verdict(true, "", &[None, None]), Verdict::Passed);
        assert_eq!(verdict(true, "", &[None, Some("boom")]), Verdict::Failed);
    }
}
