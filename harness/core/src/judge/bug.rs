//! From the steps that failed, and the bugs that the scenario expects, to a cell's verdict.

use super::signature::Signature;
use crate::base::{TimeScale, Verdict};
use crate::check;
use crate::history::{AuditSight, Checked, Entry, Record, Source, State};
use crate::scenario::Cell;
use crate::scenario::step::Action;

/// Follows the signature of each bug from the start of that bug's step. It must be fed the history from its start.
pub struct BugMonitor<'a> {
    cell: &'a Cell,
    time_scale: TimeScale,
    state: State,
    /// How many steps have started since the last one that acts.
    quiet_steps: usize,
    /// The bugs whose steps have started.
    signatures: Vec<Signature<'a>>,
}

pub struct Decision {
    pub verdict: Verdict,
    pub message: Option<String>,
    /// What the checks of each bug's signature saw.
    signatures: Vec<Checked>,
}

impl Decision {
    pub(super) fn new(verdict: Verdict, message: Option<String>) -> Self {
        Self { verdict, message, signatures: Vec::new() }
    }

    pub fn records(self) -> impl Iterator<Item = Record> {
        let checked = self.signatures.into_iter().map(|checked| Record::Checked(checked.into()));
        checked.chain([Record::Concluded { verdict: self.verdict, message: self.message }])
    }
}

impl<'a> BugMonitor<'a> {
    pub fn new(cell: &'a Cell, time_scale: TimeScale) -> Self {
        Self { cell, time_scale, state: State::default(), quiet_steps: 0, signatures: Vec::new() }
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
        self.signatures.iter_mut().for_each(|signature| signature.feed(entry));
        let Record::StepStarted { name, number } = &entry.record else { return };
        self.quiet_steps += 1;
        if self.cell.steps().any(|(own, step)| own == *number && step.acts()) {
            self.quiet_steps = 0;
            self.signatures.iter_mut().for_each(Signature::close);
        }
        for bug in self.cell.scenario.bug.iter().filter(|bug| Some(&bug.at.value) == name.as_ref()) {
            // An `expect` only shows what the last action did, so entries count from that action.
            let mut state = self.state.clone();
            state.count_from(self.quiet_steps);
            self.signatures.push(Signature::new(bug, state, self.time_scale));
        }
    }

    /// What the signatures read whose steps have ended, and for which new entries still count.
    pub fn trailing_sources(&self) -> Option<Vec<Source>> {
        let mut trailing = self.signatures.iter().filter(|signature| signature.is_trailing()).peekable();
        trailing.peek()?;
        Some(check::sources_of(trailing.flat_map(|signature| signature.bug.signature.iter())))
    }

    /// Whether the run should wait before it goes on, since a signature may yet be completed or may yet pass.
    pub fn awaits_evidence(&self) -> bool {
        self.signatures.iter().any(|signature| signature.awaits_evidence(self.cell.is(signature.bug.when.as_ref())))
    }

    /// What the signatures read that the history has not caught up with since their steps started.
    pub(super) fn stale_sources(&self) -> Vec<Source> {
        self.signatures.iter().flat_map(Signature::stale_sources).collect()
    }

    /// `failed_steps` holds the name of each step whose failure counts, or `None` for one with no name.
    pub fn decide(&self, failed_steps: &[Option<&str>], state: &State) -> Decision {
        let decision = Decision { signatures: self.checked(), ..self.weigh_bugs(failed_steps) };
        // A cell that ran unenforced says nothing of enforcing SELinux, whatever its checks.
        let unenforced =
            state.nodes.values().find(|node| node.audit.iter().any(|(_, sight)| *sight == AuditSight::Unenforced));
        match unenforced {
            Some(node) if !decision.verdict.is_bad() => {
                let message = format!("enforcement was switched off on {}, and no `selinux` step did it", node.name);
                Decision::new(Verdict::Error, Some(message))
            }
            _ if decision.verdict == Verdict::Passed && self.has_missed_the_hop(state) => {
                let message = "no version changed during the watch, so no upgrade was judged; where none is meant \
                               to, give --allow-no-hop, or `needs-hop: false` in a scenario";
                Decision::new(Verdict::Skipped, Some(message.into()))
            }
            _ => decision,
        }
    }

    fn checked(&self) -> Vec<Checked> {
        let of_signature = |signature: &Signature<'_>| {
            let place = self.cell.scenario.bug.iter().position(|bug| std::ptr::eq(&bug.value, signature.bug))?;
            let (step, _) = self.cell.steps().find(|(_, step)| step.is_named(&signature.bug.at))?;
            Some(Checked { step, checks: signature.sightings(place) })
        };
        self.signatures.iter().filter_map(of_signature).collect()
    }

    fn has_missed_the_hop(&self, state: &State) -> bool {
        let needs_hop = self.cell.actions().any(|action| matches!(action, Action::Watch(watch) if watch.needs_hop));
        needs_hop && !state.external.as_ref().is_some_and(|cluster| cluster.hop.is_seen())
    }

    fn weigh_bugs(&self, failed_steps: &[Option<&str>]) -> Decision {
        let mut reproduced_at = Vec::new();
        let mut absent = None;
        let mut mismatches = Vec::new();
        for signature in &self.signatures {
            let bug = signature.bug;
            let at = bug.at.as_str();
            let unmet = signature.unmet();
            let called = bug.link.as_ref().map_or("the bug".to_owned(), |link| format!("the bug {link}"));
            let is_due = self.cell.is(bug.when.as_ref());
            match (is_due, failed_steps.contains(&Some(at))) {
                (true, true) if unmet.is_empty() => reproduced_at.push(Some(at)),
                (true, true) => {
                    let unmet = unmet.join("\n");
                    mismatches
                        .push(format!("{at} failed, but not as {called}; of its signature, this never held:\n{unmet}"));
                }
                (true, false) if !bug.intermittent => {
                    absent = Some(format!("{at} passed, although this cell should show {called}"));
                }
                (false, _) if let Some(since) = signature.whole_since => {
                    let heading = format!(
                        "this cell is a control, and shows the whole signature of {called} after {at}, from {since:.1}s on"
                    );
                    return Decision::new(Verdict::Failed, Some([vec![heading], signature.seen()].concat().join("\n")));
                }
                _ => {}
            }
        }
        if failed_steps.iter().any(|step| !reproduced_at.contains(step)) {
            Decision::new(Verdict::Failed, (!mismatches.is_empty()).then(|| mismatches.join("\n")))
        } else if absent.is_some() {
            Decision::new(Verdict::NotReproduced, absent)
        } else if reproduced_at.is_empty() {
            Decision::new(Verdict::Passed, None)
        } else {
            Decision::new(Verdict::Reproduced, None)
        }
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
        for ((number, name), error) in [(1, "first"), (2, "second")].into_iter().zip(errors) {
            let records = [
                Record::StepStarted { number, name: Some(name.into()) },
                Record::StepEnded { number, error: error.map(Into::into), failure: None },
            ];
            entries.extend(records.map(|record| Entry { at: 0.0, record }));
            failed.extend(error.map(|_| Some(name)));
        }
        let mut monitor = BugMonitor::new(&cells[usize::from(fixed)], TimeScale(1.0));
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
