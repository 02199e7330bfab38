//! From the steps that failed, and the bugs that the scenario expects, to a cell's verdict.

use crate::base::Verdict;
use crate::base::text::indented;
use crate::check::{self, Check, Running, WrittenCheck};
use crate::history::{AuditSight, Entry, Record, Source, State};
use crate::scenario::{Bug, Cell};

/// Follows the signature of each bug from the start of that bug's step. It must be fed the history from its start.
pub struct BugMonitor<'a> {
    cell: &'a Cell,
    state: State,
    /// The bugs whose steps have started.
    signatures: Vec<Signature<'a>>,
}

/// What has not yet held of one bug's signature.
struct Signature<'a> {
    bug: &'a Bug,
    began: f64,
    /// The checks of the cluster. Those that count entries stay, since they count only in the end.
    of_cluster: Vec<Running<'a>>,
    /// The `error` checks, which are about the step's own failure.
    of_error: Vec<&'a WrittenCheck>,
    has_step_ended: bool,
}

pub struct Decision {
    pub verdict: Verdict,
    pub message: Option<String>,
    /// A bug's step has failed, and the rest of its signature may still be on its way.
    pub may_yet_reproduce: bool,
}

impl Decision {
    pub(super) fn new(verdict: Verdict, message: Option<String>) -> Self {
        Self { verdict, message, may_yet_reproduce: false }
    }

    pub fn record(self) -> Record {
        Record::Concluded { verdict: self.verdict, message: self.message }
    }
}

impl<'a> BugMonitor<'a> {
    pub fn new(cell: &'a Cell) -> Self {
        Self { cell, state: State::default(), signatures: Vec::new() }
    }

    /// Whether it needs any entries.
    pub fn is_watching(&self) -> bool {
        !self.cell.scenario.bug.is_empty()
    }

    pub fn feed(&mut self, entry: &Entry) {
        if !self.is_watching() {
            return;
        }
        self.state.apply(entry);
        self.signatures.iter_mut().for_each(|signature| signature.follow(entry, &self.state));
        if let Record::StepStarted { name: Some(name), .. } = &entry.record {
            let due = self.cell.scenario.bug.iter().filter(|bug| bug.at.value == *name);
            self.signatures.extend(due.map(|bug| Signature::new(bug, &self.state)));
        }
    }

    /// What the signatures read that the history has not caught up with since their steps started.
    pub(super) fn stale_sources(&self) -> Vec<Source> {
        let of_signature = |signature: &Signature<'a>| {
            let mut sources = check::sources_of(signature.bug.signature.iter());
            // A step that was added where the run had none takes no time, and what was fresh before it still is.
            let is_still_fresh = |source: &Source| !source.is_polled() && self.state.is_fresh(source, 0.0);
            sources.retain(|source| !self.state.has_caught_up(source, signature.began) && !is_still_fresh(source));
            sources
        };
        self.signatures.iter().flat_map(of_signature).collect()
    }

    /// `failed_steps` holds the name of each step whose failure counts, or `None` for one with no name.
    pub fn decide(&self, failed_steps: &[Option<&str>], state: &State) -> Decision {
        let decision = self.weigh_bugs(failed_steps);
        // A cell that ran unenforced says nothing of enforcing SELinux, whatever its checks.
        let unenforced =
            state.nodes.values().find(|node| node.audit.iter().any(|(_, sight)| *sight == AuditSight::Unenforced));
        match unenforced {
            Some(node) if !decision.verdict.is_bad() => {
                let message = format!("enforcement was switched off on {}, and no `selinux` step did it", node.name);
                Decision::new(Verdict::Error, Some(message))
            }
            _ => decision,
        }
    }

    fn weigh_bugs(&self, failed_steps: &[Option<&str>]) -> Decision {
        let mut reproduced_at = Vec::new();
        let mut absent = None;
        let mut mismatch = None;
        for signature in &self.signatures {
            let bug = signature.bug;
            let at = bug.at.as_str();
            let unmet = signature.unmet(&self.state);
            let called = bug.link.as_ref().map_or("the bug".to_owned(), |link| format!("the bug {link}"));
            let is_due = self.cell.is(bug.when.as_ref());
            match (is_due, failed_steps.contains(&Some(at))) {
                (true, true) if unmet.is_empty() => reproduced_at.push(Some(at)),
                (true, true) => {
                    let unmet = unmet.join("\n");
                    mismatch =
                        Some(format!("{at} failed, but not as {called}; of its signature, this never held:\n{unmet}"));
                }
                (true, false) if !bug.intermittent => {
                    absent = Some(format!("{at} passed, although this cell should show {called}"));
                }
                (false, _) if unmet.is_empty() => {
                    let message = format!("this cell is a control, and shows the whole signature of {called}");
                    return Decision::new(Verdict::Failed, Some(message));
                }
                _ => {}
            }
        }
        if failed_steps.iter().any(|step| !reproduced_at.contains(step)) {
            Decision { verdict: Verdict::Failed, may_yet_reproduce: mismatch.is_some(), message: mismatch }
        } else if absent.is_some() {
            Decision::new(Verdict::NotReproduced, absent)
        } else if reproduced_at.is_empty() {
            Decision::new(Verdict::Passed, None)
        } else {
            Decision::new(Verdict::Reproduced, None)
        }
    }
}

impl<'a> Signature<'a> {
    fn new(bug: &'a Bug, state: &State) -> Self {
        let (of_error, of_cluster): (Vec<_>, Vec<_>) =
            bug.signature.iter().partition(|check| matches!(check.check(), Check::Error(_)));
        let of_cluster = of_cluster.into_iter().map(|check| Running::new(check, state)).collect();
        let mut signature = Self { bug, began: state.now, of_cluster, of_error, has_step_ended: false };
        signature.forget_what_holds();
        signature
    }

    /// At the step's start any absence would hold, so the checks that count entries are never forgotten.
    fn forget_what_holds(&mut self) {
        self.of_cluster.retain(|check| check.is_cumulative() || !check.answer.is_met());
    }

    fn follow(&mut self, entry: &Entry, state: &State) {
        self.of_cluster.iter_mut().for_each(|check| check.follow(entry, state));
        self.forget_what_holds();
        if let Record::StepEnded { error, .. } = &entry.record
            && !self.has_step_ended
        {
            self.has_step_ended = true;
            self.of_error.retain(|check| error.is_none() || !check::judge(check.check(), state).is_met());
        }
    }

    /// The checks that have held at no moment, each with what is seen now.
    fn unmet(&self, state: &State) -> Vec<String> {
        let of_cluster = self.of_cluster.iter().filter_map(|check| {
            let answer = check::judge(check.written.check(), state);
            let told = format!("{}\n{}", check.written.text, indented(&answer.seen, "  "));
            (!answer.is_met()).then(|| told.trim_end().to_owned())
        });
        let of_error =
            self.of_error.iter().map(|check| format!("{}\n  the step's error does not say that", check.text));
        of_cluster.chain(of_error).collect()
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
        let mut entries = Vec::new();
        let mut failed = Vec::new();
        for (name, error) in ["first", "second"].into_iter().zip(errors) {
            let records = [
                Record::StepStarted { number: 0, name: Some(name.into()) },
                Record::StepEnded { number: 0, error: error.map(Into::into), failure: None },
            ];
            entries.extend(records.map(|record| Entry { at: 0.0, record }));
            failed.extend(error.map(|_| Some(name)));
        }
        let mut monitor = BugMonitor::new(&cells[usize::from(fixed)]);
        entries.iter().for_each(|entry| monitor.feed(entry));
        monitor.decide(&failed, &State::default()).verdict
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
