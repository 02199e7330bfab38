//! Gives each record of a history to the step in whose time it falls.

use indexmap::IndexMap;

use super::cluster::Cluster;
use super::commands::Commands;
use super::configs::Configs;
use super::environment::Machines;
use super::{Evidence, Kind, Part, Status, Step, checks};
use crate::base::Verdict;
use crate::history::{CheckList, Checked, Entry, Header, PhaseKind, Record, Standing, kinds, marker};
use crate::report::{CellResult, scenario};
use crate::scenario::Cell;
use crate::scenario::step::Action;

const NO_CHECKS: &str = "An earlier hopcheck stored this run, and did not record what its checks saw or which files it \
                         used. `hopcheck judge RUN --out DIR` may be able to work out what they saw.";
const NO_HEADER: &str = "An earlier hopcheck stored this run, and did not record its scenario, its commands or what its \
                         checks saw.";
const NO_INPUTS: &str = "This run did not record which files it used.";
const NO_HISTORY: &str = "This cell has no history that its evidence could be made from.";

#[derive(Default)]
pub struct Builder {
    evidence: Evidence,
    /// The cell of the header.
    cell: Option<Cell>,
    has_header: bool,
    has_entries: bool,
    has_checked: bool,
    /// The index of the step whose phase began last.
    current: Option<usize>,
    /// Whether what hopcheck does now belongs to that step.
    is_acting: bool,
    commands: Commands,
    changes: Vec<String>,
    configs: Configs,
    cluster: Cluster,
    /// The cluster as the current step began, and after each of its hops so far.
    moments: Vec<Cluster>,
    /// When the current step started.
    started: f64,
    /// How many versions had been installed by then, or by the start of its latest hop.
    versions_before: usize,
    /// It is gone once the first step has started.
    machines: Option<Machines>,
    has_started_steps: bool,
    /// The step that last told of each check of the scenario's `throughout`, by the check's index.
    of_scenario: IndexMap<usize, (usize, Standing, Part)>,
    now: f64,
}

impl Builder {
    pub fn take(&mut self, entry: &Entry) {
        let at = entry.at;
        (self.has_entries, self.now) = (true, self.now.max(at));
        self.cluster.take(entry);
        if !self.has_started_steps {
            self.machines.get_or_insert_default().take(&entry.record);
        }
        match &entry.record {
            Record::Header(header) => self.take_header(header),
            Record::Inputs(inputs) => self.evidence.inputs = inputs.to_vec(),
            Record::Installed { version, .. } => self.take_version(version.to_string()),
            Record::PhaseStarted { kind, title } => self.begin_phase(kind, title, at),
            Record::StepStarted { number, name } => self.start_step(*number, name.as_deref(), at),
            Record::Command(command) if self.is_acting => self.commands.take(command),
            Record::Upload(upload) => self.configs.take_upload(upload),
            Record::Object { kind, object } if kind == kinds::PLAN => self.configs.take_plan(object),
            Record::NextHop {} => {
                self.moments.push(self.cluster.clone());
                self.versions_before = self.evidence.versions.len();
            }
            Record::StepEnded { error, .. } => self.end_step(error.as_deref(), at),
            Record::Checked(checked) => self.take_checks(checked),
            Record::PhaseEnded { ok } => self.end_phase(*ok, at),
            Record::Failed(failed) => {
                let step = self.step(failed.number);
                step.status = if failed.number.is_some() { Status::Failed } else { Status::Error };
                set_failure(step, &failed.message);
            }
            Record::Concluded { verdict: Verdict::Skipped, message } => {
                let step = self.current.map(|index| &mut self.evidence.steps[index]);
                if let Some(step) = step.filter(|step| step.status == Status::Error) {
                    step.status = Status::Skipped;
                    step.parts.push(Part::new(
                        Kind::Changes,
                        "why it was skipped",
                        message.clone().unwrap_or_default(),
                    ));
                }
            }
            record if self.is_acting => self.changes.extend(change_in(record).map(|what| format!("{at:.1}s: {what}"))),
            _ => {}
        }
    }

    /// Lists the scenario's steps, so that those which never run are told of too.
    fn take_header(&mut self, header: &Header) {
        self.has_header = true;
        let stored = header.edited.as_ref().unwrap_or(&header.ran);
        let [judged_by, ran] = [stored, &header.ran].map(|each| each.scenario.to_string());
        self.evidence.is_edited = marker::without_digests(&judged_by) != marker::without_digests(&ran);
        let Ok(cell) = Cell::from_stored(stored) else { return };
        let earlier = cell.steps_before_its_part().len();
        for (index, (number, step)) in scenario::numbered_steps(&cell).enumerate() {
            let status = if index < earlier { Status::Earlier } else { Status::NotRun };
            let typed = scenario::yaml(&cell.step_as_typed(number));
            self.evidence
                .steps
                .push(Step { typed, ..Step::new(Some(number), format!("{number}. {}", step.title()), status) });
        }
        self.evidence.scenario = Some(scenario::text(&cell, cell.resolved()));
        self.evidence.distro = Some(cell.scenario.cluster.distro.to_string());
        self.evidence.provider = Some(crate::yaml::plain(&serde_json::json!(cell.scenario.cluster.provider)));
        self.cell = Some(cell);
    }

    fn take_version(&mut self, version: String) {
        match self.evidence.versions.last_mut() {
            Some(last) if last.split(" and ").any(|known| known == version) && !self.has_started_steps => {}
            // The nodes of one cluster may start at different versions, and that is no hop.
            Some(last) if !self.has_started_steps => *last += &format!(" and {version}"),
            Some(last) if *last == version => {}
            _ => self.evidence.versions.push(version),
        }
    }

    fn index_of(&mut self, number: Option<usize>) -> usize {
        let steps = &mut self.evidence.steps;
        steps.iter().position(|step| step.number == number).unwrap_or_else(|| {
            steps.push(Step::new(number, String::new(), Status::NotRun));
            steps.len() - 1
        })
    }

    fn step(&mut self, number: Option<usize>) -> &mut Step {
        let index = self.index_of(number);
        &mut self.evidence.steps[index]
    }

    /// All the phases that bring the cluster up count as one step, which has no number.
    fn begin_phase(&mut self, kind: &PhaseKind, title: &str, at: f64) {
        let number = match kind {
            PhaseKind::Step { number, .. } => Some(*number),
            PhaseKind::Create | PhaseKind::Start | PhaseKind::Restore | PhaseKind::Resume => None,
            _ => return self.current = None,
        };
        self.current = Some(self.index_of(number));
        self.is_acting = number.is_none();
        let step = self.step(number);
        let is_second_phase = number.is_none() && step.began.is_some();
        step.title = if is_second_phase { format!("{}, {title}", step.title) } else { title.to_owned() };
        step.status = Status::Unfinished;
        step.began.get_or_insert(at);
    }

    fn start_step(&mut self, number: usize, name: Option<&str>, at: f64) {
        self.describe_environment();
        if self.step(Some(number)).began.is_none() {
            // A history of format 1 has no phases.
            let kind = PhaseKind::Step { number, is_upgrade: false };
            self.begin_phase(&kind, format!("{number}. {}", name.unwrap_or_default()).trim_end(), at);
        }
        self.versions_before = self.evidence.versions.len();
        (self.is_acting, self.started, self.moments) = (true, at, vec![self.cluster.clone()]);
    }

    fn describe_environment(&mut self) {
        self.has_started_steps = true;
        let Some(machines) = self.machines.take() else { return };
        self.evidence.environment = [machines.parts(&self.cluster), self.configs.changed()].concat();
        self.evidence.environment.sort_by_key(|part| part.kind);
        if !machines.are_known() {
            (self.evidence.provider, self.evidence.distro) = (None, None);
        }
    }

    fn end_step(&mut self, error: Option<&str>, at: f64) {
        self.stop_acting();
        let Some(index) = self.current else { return };
        let listings = self.listings(self.evidence.steps[index].number);
        self.evidence.end =
            if listings.is_empty() { self.cluster.listings("after the last step", at) } else { Vec::new() };
        let step = &mut self.evidence.steps[index];
        step.parts.extend(listings);
        error.into_iter().for_each(|error| set_failure(step, error));
        if !self.has_header {
            self.end_phase(error.is_none(), at);
        }
    }

    /// The cluster around each hop of the step. Any other step that changed a node's version is shown alike.
    fn listings(&mut self, number: Option<usize>) -> Vec<Part> {
        let moments = std::mem::take(&mut self.moments);
        let Some((before, between)) = moments.split_first() else { return Vec::new() };
        let step = self.cell.as_ref().and_then(|cell| cell.scenario.steps.get(number?.checked_sub(1)?));
        let is_hop = step.is_some_and(|step| matches!(step.action, Action::Upgrade(_) | Action::Rollback(_)));
        if !is_hop && before.versions().eq(self.cluster.versions()) {
            return Vec::new();
        }
        let after_hops = between
            .iter()
            .zip(1..)
            .flat_map(|(moment, hop)| moment.listings(&format!("after hop {hop}"), self.started));
        let after = self.cluster.listings("after the step", self.started);
        before.listings("before the step", 0.0).into_iter().chain(after_hops).chain(after).collect()
    }

    /// Gives the current step what has been done in its time.
    fn stop_acting(&mut self) {
        let Some(index) = self.current.filter(|_| std::mem::take(&mut self.is_acting)) else { return };
        let step = &mut self.evidence.steps[index];
        step.parts.extend(std::mem::take(&mut self.commands).into_parts());
        let changes = std::mem::take(&mut self.changes);
        if step.number.is_some() {
            step.parts.extend(self.configs.changed());
            step.parts
                .extend((!changes.is_empty()).then(|| Part::new(Kind::Changes, "what was done", changes.join("\n"))));
        }
    }

    fn end_phase(&mut self, ok: bool, at: f64) {
        self.stop_acting();
        let Some(step) = self.current.map(|index| &mut self.evidence.steps[index]) else { return };
        let has_failure = step.parts.iter().any(|part| part.kind == Kind::Failure);
        step.seconds = step.began.map(|began| ((at - began) * 1000.0).round() / 1000.0);
        step.status = match (ok, has_failure) {
            (true, false) => Status::Passed,
            (true, true) => Status::Allowed,
            (false, _) => Status::Error,
        };
        // A hop that was meant to fail has validated nothing of its version.
        if step.status == Status::Allowed {
            self.evidence.versions.truncate(self.versions_before);
        }
    }

    fn take_checks(&mut self, Checked { step, checks }: &Checked) {
        self.has_checked = true;
        for sighting in checks {
            let part = checks::part(self.cell.as_ref(), *step, sighting);
            if sighting.list != CheckList::Scenario {
                self.step(Some(*step)).parts.push(part);
            // Such a check is told of once: at the step that broke it, or else at the last one that it covered.
            } else if self.of_scenario.get(&sighting.index).is_none_or(|(_, standing, _)| *standing != Standing::Unmet)
            {
                self.of_scenario.insert(sighting.index, (*step, sighting.standing, part));
            }
        }
    }

    pub fn finish(mut self, result: &CellResult) -> Evidence {
        let has_run_steps = self.has_started_steps;
        self.stop_acting();
        self.describe_environment();
        let is_cut_short = self.evidence.steps.iter().any(|step| step.status == Status::Unfinished);
        if is_cut_short || !has_run_steps {
            let unfinished = self.moments.first().map(|before| before.listings("before the last step", 0.0));
            self.evidence.end =
                [unfinished.unwrap_or_default(), self.cluster.listings("at the end", self.now)].concat();
        }
        for (number, _, part) in std::mem::take(&mut self.of_scenario).into_values() {
            self.step(Some(number)).parts.push(part);
        }
        if !self.has_header {
            self.take_phases(result);
        }
        let has_ended_a_step = self.evidence.steps.iter().any(|step| step.number.is_some() && step.seconds.is_some());
        let lacks = match (self.has_entries, self.has_header) {
            (false, _) => has_ended_a_step.then_some(NO_HISTORY),
            (true, false) => Some(NO_HEADER),
            (true, true) if !self.evidence.inputs.is_empty() => None,
            (true, true) => has_ended_a_step.then_some(if self.has_checked { NO_INPUTS } else { NO_CHECKS }),
        };
        let mut evidence = Evidence { lacks: lacks.map(str::to_owned), ..self.evidence };
        evidence.steps.sort_by_key(|step| step.number);
        for step in &mut evidence.steps {
            if step.status == Status::Failed && result.verdict == Verdict::Reproduced {
                step.status = Status::Reproduced;
            }
            step.parts.sort_by_key(Part::rank);
        }
        evidence
    }

    /// Takes the steps' titles and outcomes from run.json, where the history does not have them.
    fn take_phases(&mut self, result: &CellResult) {
        for phase in &result.phases {
            let Some(PhaseKind::Step { number, .. }) = phase.kind else { continue };
            let failure = result.failures.iter().find(|failure| failure.step == phase.name);
            let step = self.step(Some(number));
            let has_failure = step.parts.iter().any(|part| part.kind == Kind::Failure);
            (step.title, step.seconds) = (phase.name.clone(), Some(phase.seconds));
            step.status = match (phase.ok, failure) {
                (true, _) if has_failure => Status::Allowed,
                (true, _) => Status::Passed,
                (false, Some(_)) => Status::Failed,
                (false, None) if result.verdict == Verdict::Skipped => Status::Skipped,
                (false, None) if !result.finished => Status::Unfinished,
                (false, None) => Status::Error,
            };
            failure.into_iter().for_each(|failure| set_failure(step, &failure.message));
        }
    }
}

fn set_failure(step: &mut Step, message: &str) {
    step.parts.retain(|part| part.kind != Kind::Failure);
    step.parts.push(Part::new(Kind::Failure, "how it ended", marker::without_digests(message)));
}

/// What the record says that a step did to the cluster, if it says that.
fn change_in(record: &Record) -> Option<String> {
    Some(match record {
        Record::Changed(what) => what.clone(),
        Record::Fault { node, what, undone: false, .. } => format!("{node}: {what}"),
        Record::Fault { node, what, undone: true, .. } => format!("{node}: no longer {what}"),
        Record::NodeAdded { node, .. } => format!("added {node}"),
        Record::NodeRemoved { node } => format!("removed {node}"),
        Record::Selinux { node, mode } => format!("{node}: SELinux is to be {mode}"),
        Record::Bound { reference, text, .. } if reference.starts_with("saved.") => format!("{reference} is {text}"),
        _ => return None,
    })
}
