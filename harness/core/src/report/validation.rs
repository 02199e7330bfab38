//! One cell as a validation comment, with the fields that the QA engineers of k3s and RKE2 fill in.

use super::evidence::{Evidence, Kind, Part, Status, Step};
use super::markdown::{block_of, code, versions};
use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::{counted, excerpt, some_of};

const NOT_RECORDED: &str = "This was not recorded.";
const EDITED: &str =
    "- Judged again, by a scenario that was edited after the run. The digests are of the files that ran";

/// How much is told. A comment takes the fullest that fits.
#[derive(Clone, Copy)]
struct Room {
    /// The lines of each output or file.
    lines: usize,
    /// Steps that passed show their evidence.
    has_all_evidence: bool,
    /// Every step has a line, and the configuration and the scenario are there.
    has_all_steps: bool,
}

const ROOMS: [Room; 4] = [
    Room { lines: 45, has_all_evidence: true, has_all_steps: true },
    Room { lines: 12, has_all_evidence: true, has_all_steps: true },
    Room { lines: 12, has_all_evidence: false, has_all_steps: true },
    Room { lines: 6, has_all_evidence: false, has_all_steps: false },
];

/// The comment, from the fullest to the shortest.
pub fn drafts(run: &RunResult, cell: &CellResult, evidence: &Evidence) -> impl Iterator<Item = String> {
    ROOMS.into_iter().map(move |room| {
        let comment = Comment { run, cell, evidence, room };
        let mut parts = [comment.opening(), comment.environment(), comment.method(), comment.results()].concat();
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    })
}

struct Comment<'a> {
    run: &'a RunResult,
    cell: &'a CellResult,
    evidence: &'a Evidence,
    room: Room,
}

impl Comment<'_> {
    fn block(&self, language: &str, text: &str) -> String {
        block_of(language, &excerpt(text.trim_end(), 8 * self.room.lines))
    }

    fn opening(&self) -> Vec<String> {
        let Self { run, cell, evidence, .. } = *self;
        // A checkpoint is saved only if its steps passed. Nothing is known of those that a kept cluster took.
        let has_run = |step: &Step| match step.status {
            Status::Earlier => cell.restored_from.is_some(),
            status => status != Status::NotRun,
        };
        let is_whole = evidence.steps.iter().all(has_run);
        let outcome = match cell.verdict {
            Verdict::Passed if cell.flaky => "Passed, though not every time,",
            Verdict::Passed if !is_whole => "Passed, though not every step ran,",
            Verdict::Passed if evidence.is_edited => "Passed, by checks that were edited after the run,",
            Verdict::Passed => "Validated",
            Verdict::Reproduced => "Reproduced",
            Verdict::NotReproduced => "Not reproduced",
            Verdict::Failed => "Failed",
            Verdict::Error => "No result",
            Verdict::Skipped => "Skipped",
        };
        let distro = evidence.distro.as_ref().map_or(String::new(), |distro| code(distro) + " ");
        let installed = some_of(evidence.versions.iter().map(|version| code(version)), " \u{2192} ");
        let heading =
            if installed.is_empty() { outcome.to_owned() } else { format!("{outcome} with {distro}{installed}") };
        let mut facts = vec![format!("- Cell {}: **{}**", code(&cell.id), cell.verdict)];
        facts.extend(cell.cause.iter().map(|cause| format!("- In short: {}", code(cause))));
        let asked = some_of(versions(cell), ", ");
        facts.extend((!asked.is_empty()).then(|| format!("- Versions and commits that the scenario names: {asked}")));
        let started = run.started.strftime("%Y-%m-%d %H:%M UTC");
        facts.push(format!("- Run {} of {started}, by hopcheck {}", code(&run.id), code(&run.hopcheck)));
        facts.extend(evidence.is_edited.then(|| EDITED.to_owned()));
        let warnings = cell.warnings.iter().map(|warning| format!("warning: {warning}"));
        let notes: Vec<_> = cell.about.iter().cloned().chain(warnings).chain(evidence.lacks.clone()).collect();
        let notes = if notes.is_empty() { String::new() } else { self.block("text", &notes.join("\n")) };
        vec![format!("## {}", heading.trim_end_matches(',')), facts.join("\n"), notes]
    }

    fn environment(&self) -> Vec<String> {
        let Self { run, evidence, room, .. } = *self;
        let of_kind = |kind| evidence.environment.iter().filter(move |part| part.kind == kind);
        let fact = |kind| of_kind(kind).next().map_or(NOT_RECORDED.into(), |part| self.block("text", &part.body));
        let provider =
            evidence.provider.as_ref().map_or(String::new(), |name| format!("Nodes by the provider {}. ", code(name)));
        let hosts = some_of(run.hosts.iter().map(|host| code(host)), " or ");
        let hosts = if hosts.is_empty() { NOT_RECORDED.to_owned() } else { format!("hopcheck ran on {hosts}.") };
        let mut fields = vec![
            ("Infrastructure", provider + &hosts),
            ("Node(s) CPU architecture, OS, and Version", fact(Kind::Systems)),
            ("Cluster Configuration", fact(Kind::Roles)),
            ("SELinux", fact(Kind::Selinux)),
        ];
        if room.has_all_steps {
            let plans = evidence.steps.iter().flat_map(|step| &step.parts).filter(|part| part.kind == Kind::Plan);
            let others = self.files(of_kind(Kind::File).chain(of_kind(Kind::Plan)).chain(plans));
            fields.push(("Config.yaml", self.files(of_kind(Kind::Config)).unwrap_or(NOT_RECORDED.into())));
            fields.extend(others.map(|files| ("Additional files", files)));
        }
        let fields = fields.into_iter().map(|(name, text)| format!("*{name}:*\n\n{text}"));
        ["### Environment Details".to_owned()].into_iter().chain(fields).collect()
    }

    fn files<'p>(&self, parts: impl Iterator<Item = &'p Part>) -> Option<String> {
        let file = |part: &Part| {
            let nodes = if part.label.is_empty() { String::new() } else { format!(" on {}", part.label) };
            format!("# {}{nodes}\n{}", part.title, excerpt(&part.body, 2 * self.room.lines))
        };
        let files: Vec<_> = parts.map(file).collect();
        (!files.is_empty()).then(|| self.block("yaml", &files.join("\n---\n")))
    }

    fn method(&self) -> Vec<String> {
        let Self { run, cell, evidence, room } = *self;
        let mut parts = vec!["### Testing Steps".into(), "This runs them again:".into(), self.block("sh", &cell.rerun)];
        if !room.has_all_steps {
            return parts;
        }
        if let Some(scenario) = &evidence.scenario {
            parts.extend(["The scenario, as it was for this cell:".into(), self.block("yaml", scenario)]);
        }
        let inputs = evidence.inputs.iter().map(|input| {
            let note = if input.lacks_secrets { " (without its secrets)" } else { "" };
            format!("{}  {}{note}", input.sha256, input.path)
        });
        // A run lists its release files as a whole, and not by the cell that used them.
        let releases = run.artifacts.iter().filter(|_| run.cells.len() == 1);
        let digests: Vec<_> = inputs.chain(releases.map(|(name, file)| format!("{}  {name}", file.sha256))).collect();
        if !digests.is_empty() {
            let digests = excerpt(&digests.join("\n"), room.lines);
            parts.extend(["The SHA-256 of each file that was used:".into(), self.block("text", &digests)]);
        }
        parts
    }

    fn results(&self) -> Vec<String> {
        let Self { cell, evidence, room, .. } = *self;
        let is_of_a_bug = matches!(cell.verdict, Verdict::Reproduced | Verdict::NotReproduced);
        let mut parts = vec![format!("### {} Results", if is_of_a_bug { "Replication" } else { "Validation" })];
        let findings = cell.findings();
        parts.extend((!findings.is_empty()).then(|| self.block("text", &findings)));
        let most = if room.has_all_steps { usize::MAX } else { 3 };
        let steps = evidence.steps.iter().filter(|step| room.has_all_steps || step.status.stands_out()).take(most);
        parts.extend(steps.flat_map(|step| self.step(step)));
        if room.has_all_evidence && !evidence.end.is_empty() {
            parts.extend(["**The cluster at the end**".into(), self.parts(evidence.end.iter())]);
        }
        let outages = cell.outages.iter().map(|outages| format!("{}: {}", outages.subject, outages.spans));
        let denials = cell
            .denials
            .during_the_steps
            .iter()
            .map(|(rule, count)| format!("{}: {rule}", counted(*count as usize, "denial")));
        for (title, lines) in
            [("Outages", outages.collect::<Vec<_>>()), ("SELinux denials during the steps", denials.collect())]
        {
            if !lines.is_empty() {
                parts.extend([format!("**{title}**"), self.block("text", &lines.join("\n"))]);
            }
        }
        if evidence.steps.iter().any(|step| step.began.is_some()) {
            let left_out = if room.has_all_evidence {
                "Any long output is cut here"
            } else {
                "Steps that passed have no evidence here"
            };
            parts.push(format!("{left_out}. The run's folder {} has it all.", code(&format!("{}/steps", cell.folder))));
        }
        parts
    }

    /// A list in Markdown would number the steps anew, so each is a paragraph.
    fn step(&self, step: &Step) -> [String; 2] {
        let (name, title) = match step.number {
            Some(number) => {
                (format!("Step {number}"), step.title.strip_prefix(&format!("{number}. ")).unwrap_or(&step.title))
            }
            None => ("Start".to_owned(), step.title.as_str()),
        };
        let outcome = if step.status.stands_out() { format!("**{}**", step.outcome()) } else { step.outcome() };
        // The results open with the failures that count, and the environment has the Plans.
        let is_told = |part: &Part| match part.kind {
            Kind::Failure => self.cell.failures.iter().any(|failure| failure.step == step.title),
            kind => kind == Kind::Plan || kind == Kind::Plumbing,
        };
        let is_shown = self.room.has_all_evidence || step.status.stands_out();
        [
            format!("**{name}** {}: {outcome}", code(title)),
            self.parts(step.parts.iter().filter(|part| is_shown && !is_told(part))),
        ]
    }

    fn parts<'p>(&self, parts: impl Iterator<Item = &'p Part>) -> String {
        let texts: Vec<_> = parts.map(|part| part.text(|text| excerpt(text, self.room.lines))).collect();
        if texts.is_empty() { String::new() } else { self.block("text", &texts.join("\n")) }
    }
}
