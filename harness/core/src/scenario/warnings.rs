//! What a scenario may say, and seldom means: things that let a step pass without testing anything.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Cell;
use super::step::{Action, Step};
use crate::check::WrittenCheck;
use crate::values::Command;
use crate::yaml::{Problem, Span};

/// A script that has decided what a failed line means, one way or the other.
static ERREXIT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bset\s[^;\n]*([-+][a-z]*e[a-z]*\b|errexit)").expect("a valid pattern"));
static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:^|[^<])<<-?\s*['"\\]?(\w+)"#).expect("a valid pattern"));

/// The warnings of these cells, ready to print. Each is given once, however many cells share it.
pub fn warnings<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Vec<String> {
    let mut places = HashSet::new();
    let mut files = HashSet::new();
    let mut all = Vec::new();
    for cell in cells {
        let included = cell.file.included_files();
        let unread = [&cell.file].into_iter().chain(&included).filter(|file| files.insert(file.path.clone()));
        all.extend(unread.flat_map(|file| super::slips::in_file(file)));
        let facts = cell.scenario.cluster.distro.facts();
        let too_new = cell
            .installed_versions()
            .filter_map(|wanted| Some(Problem::at(wanted.span, facts.novelty_warning(wanted.line()?)?)));
        let mut problems: Vec<_> = too_new.chain(super::doubtful_settings(cell)).collect();
        let steps: Vec<_> = cell.steps().collect();
        for (index, &(number, step)) in steps.iter().enumerate() {
            let of_step = unchecked_lines(step, cell.scenario.steps[number - 1].span);
            let of_faults = step.faults.iter().filter_map(|fault| unchecked_lines(fault, fault.span));
            let of_checks =
                step.action.checks().iter().filter_map(|check| idle_comparison(check, &steps[..index], step));
            problems.extend(of_step.into_iter().chain(of_faults).chain(of_checks));
        }
        for problem in problems {
            if places.insert((&cell.file.path, problem.span.map(|span| span.start), problem.message.clone())) {
                all.push(cell.file.explain(problem).0);
            }
        }
    }
    all
}

fn unchecked_lines(step: &Step, span: Span) -> Option<Problem> {
    let command = match &step.action {
        Action::Exec(exec) => &exec.run,
        Action::Local(local) => &local.run.value,
        _ => return None,
    };
    has_unchecked_lines(command).then(|| {
        Problem::at(span, format!("only the last line of this `{}` can fail it", step.action.verb()))
            .fix("start it with `set -e`, or with `set +e` if that is meant")
    })
}

fn has_unchecked_lines(command: &Command) -> bool {
    let [shell, flag, script] = command.0.as_slice() else { return false };
    if !shell.ends_with("sh") || flag != "-c" || ERREXIT.is_match(script) {
        return false;
    }
    let mut lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut commands = 0;
    while let Some(line) = lines.next() {
        let goes_on = line.ends_with(['\\', '|']) || line.ends_with("&&");
        commands += usize::from(!goes_on);
        if let Some(document) = HERE_DOCUMENT.captures(line) {
            lines.find(|line| *line == &document[1]);
        }
    }
    commands > 1
}

/// `unchanged` compares with the end of the step `since`, so it does not see what that step did.
fn idle_comparison(written: &WrittenCheck, earlier: &[(usize, &Step)], step: &Step) -> Option<Problem> {
    let check = written.check();
    if !check.has_unchanged() || check.has_before() || step.acts() || step.hold.is_some() {
        return None;
    }
    let mut from_baseline =
        earlier.iter().map(|(_, step)| step).skip_while(|step| check.since().is_some_and(|name| !step.is_named(name)));
    let baseline = from_baseline.next()?;
    let is_hop = |step: &Step| matches!(step.action, Action::Upgrade(_) | Action::Rancher(_));
    let is_idle = match is_hop(baseline) {
        true => !from_baseline.any(|step| is_hop(step)),
        false => baseline.acts() && !from_baseline.any(|step| step.acts()),
    };
    let name = baseline.name.as_ref().map_or("NAME", |name| name.as_str());
    is_idle.then(|| {
        let verb = baseline.action.verb();
        let problem = format!("`unchanged` compares with the end of the `{verb}` step, and sees nothing that it did");
        Problem::at(written.span, problem).fix(format!("write `before: {name}` to compare with that step's start"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::ScenarioFile;
    use crate::yaml::{Invalid, Source};

    fn load(steps: &str) -> Result<Vec<Cell>, Invalid> {
        let head = "hopcheck: 1, name: x, vars: {target: a}, matrix: {cis: [true, false]}, cluster: {version: 1.32.3}";
        ScenarioFile::parse(Source::new("x.yaml", &format!("{{{head}, steps: [{steps}]}}")))?.cells(&Default::default())
    }

    fn count(steps: &str) -> usize {
        warnings(&load(steps).unwrap()).len()
    }

    #[test]
    fn a_script_is_warned_of_if_a_line_before_its_last_can_fail_unseen() {
        for script in [r"a\nb", r"a <<END\nx\nEND\nb", r"set -x\na\nb", r"kubectl set env x y=z\nb"] {
            assert_eq!(count(&format!("exec: \"{script}\"")), 1, "{script}");
        }
        for script in [
            r"a\n",
            r"set -eu\na\nb",
            r"set +e\na\nb",
            r"set -o errexit\na\nb",
            r"# why\na &&\nb |\nc \\\nd",
            r"a <<'END'\nx\ny\nEND",
        ] {
            assert_eq!(count(&format!("exec: \"{script}\"")), 0, "{script}");
        }
    }

    #[test]
    fn a_comparison_that_spans_no_hop_is_warned_of() {
        let hop = "{name: hop, upgrade: 1.33.4}";
        let compare = |keys: &str| format!("expect: {{pods: {{unchanged: uid, {keys}}}}}");
        assert_eq!(count(&format!("{hop}, {}", compare("since: hop"))), 1);
        assert_eq!(count(&format!("{hop}, exec: a, {}", compare(""))), 1);
        assert_eq!(count(&format!("{{name: hop, exec: a}}, {}", compare("since: hop"))), 1);
        assert_eq!(count(&format!("{hop}, {}", compare("before: hop"))), 0);
        assert_eq!(count(&format!("{hop}, upgrade: 1.34.3, {}", compare("since: hop"))), 0);
        assert_eq!(count(&format!("{{name: made, exec: a}}, {hop}, {}", compare("since: made"))), 0);
        assert_eq!(count(&format!("{hop}, {{{}, for: 1m}}", compare("since: hop"))), 0);
    }

    #[test]
    fn a_near_miss_of_a_reference_is_refused() {
        for (typed, fix) in [
            ("$(var.target)", "$(vars.target)"),
            ("$(variables.target)", "$(vars.target)"),
            ("$( vars.target )", "$(vars.target)"),
            ("${vars.target}", "$(vars.target)"),
            ("${{ matrix.cis }}", "$(matrix.cis)"),
            ("$(Matirx.cis)", "$(matrix.cis)"),
            ("$(ENV.API_TOKEN)", "$(env.API_TOKEN)"),
        ] {
            let Invalid(told) = load(&format!("exec: 'echo {typed}'")).err().unwrap();
            assert!(told.contains(&format!("write `{fix}`")), "{told}");
        }
        for meant in ["$(hostname)", "$(venv.sh)", "${env.HOME}", "${var.region}", "$(vars.target)", "$(( 1.5 ))"] {
            assert!(load(&format!("exec: 'echo {meant}'")).is_ok(), "{meant}");
        }
    }
}
