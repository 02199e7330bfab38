//! The part of a cell that runs on a cluster that was kept.

use super::Cell;
use super::step::{Action, Method};
use super::validate::checkpoint::refuse_looking_back;
use crate::history::Division;
use crate::yaml::{Invalid, Problem, Validation, require};

impl Cell {
    /// How many of the file's steps are before the one with this name or number.
    pub fn place_of_step(&self, wanted: &str) -> Result<usize, Invalid> {
        let named = self.steps().find(|(_, step)| step.is_named(wanted));
        let found = named.or_else(|| self.steps().find(|(number, _)| wanted.parse() == Ok(*number)));
        found.map(|(number, _)| number - 1).ok_or_else(|| {
            let steps: Vec<_> = self.steps().map(|(number, step)| format!("{number}. {}", step.title())).collect();
            Invalid(format!(
                "--from: no step has the name or number `{wanted}`; the steps are:\n  {}",
                steps.join("\n  ")
            ))
        })
    }

    /// The cell without the `place` steps at its start, if the rest can run on a kept cluster.
    pub fn on_kept_cluster(&self, place: usize) -> Result<Self, Invalid> {
        let rest = self.clone().run_as(Division::Kept(place), false);
        let skips_steps = rest.steps().count() < self.steps().count();
        rest.verify_for_kept_cluster(skips_steps).map_err(|problem| self.file.explain(problem))?;
        Ok(rest)
    }

    fn verify_for_kept_cluster(&self, skips_steps: bool) -> Validation {
        for (number, step) in self.steps() {
            let changes_nodes = |action: &Action| match action {
                Action::Join(_) | Action::Remove(_) => true,
                Action::Upgrade(upgrade) => upgrade.method == Method::Replace,
                _ => false,
            };
            require(
                ![step].into_iter().chain(self.faults(step)).any(|step| changes_nodes(&step.action)),
                self.scenario.steps[number - 1].span,
                "this step adds or removes nodes, which `--on` cannot do",
                "start after it with --from, or run without --on",
            )?;
        }
        let has_step = |name: &str| self.steps().any(|(_, step)| step.is_named(name));
        if let Some(bug) = self.scenario.bug.iter().find(|bug| !has_step(&bug.at) && self.is(bug.when.as_ref())) {
            let problem =
                Problem::at(bug.at.span, "this bug shows at a time that a run on the kept cluster leaves out");
            return Err(problem.fix("start at that step with --from, or run without --on"));
        }
        if !skips_steps {
            return Ok(());
        }
        refuse_looking_back(
            self,
            self.scenario.bug.iter().filter(|bug| has_step(&bug.at)),
            "this looks back past the step of --from, where this run sees nothing",
            "name a later step with `since`, start earlier, or try the check on the stored run with `hopcheck judge`",
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::cell_with;

    const HOP: &str = "{name: hop, upgrade: 1.34.3}";

    /// The numbers of the steps that run from the one called `from`, or the refusal. `more` ends the list of steps.
    fn from(from: &str, more: &str) -> Result<Vec<usize>, String> {
        let cell = cell_with(&format!("steps: [{HOP}, {more}")).unwrap();
        let rest = cell.place_of_step(from).and_then(|place| cell.on_kept_cluster(place)).map_err(|error| error.0)?;
        Ok(rest.steps().map(|(number, _)| number).collect())
    }

    #[test]
    fn a_step_is_found_by_its_name_before_its_number() {
        let more = "{name: '3', exec: a}, {exec: b}]";
        assert_eq!(from("hop", more), Ok(vec![1, 2, 3]));
        assert_eq!(from("2", more), Ok(vec![2, 3]));
        assert_eq!(from("3", more), Ok(vec![2, 3]));
        assert!(from("hopp", more).unwrap_err().contains("1. hop: upgrade"));
        assert!(from("0", more).is_err() && from("4", more).is_err());
    }

    #[test]
    fn nothing_may_look_back_at_a_skipped_step() {
        for more in [
            "expect: {logs: {unit: kubelet, absent: panic, since: hop}}]",
            "expect: {logs: {unit: kubelet, absent: panic}}]",
            "exec: a], throughout: [api: {max-outage: 1s}]",
            "exec: a], bug: {at: hop, signature: {logs: {unit: kubelet, message: panic}}}",
        ] {
            assert_eq!(from("hop", more), Ok(vec![1, 2]), "{more}");
            assert!(from("2", more).unwrap_err().contains("--from"), "{more}");
        }
    }

    #[test]
    fn nodes_may_change_only_in_skipped_steps() {
        let more = "join: agent, exec: a]";
        assert!(from("2", more).unwrap_err().contains("adds or removes nodes"));
        assert_eq!(from("3", more), Ok(vec![3]));
    }
}
