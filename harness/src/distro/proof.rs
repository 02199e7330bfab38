//! The proof that a member's programs are those of its release.

use hopcheck_core::base::DistroName;
use hopcheck_core::check::{self, Answer};
use hopcheck_core::history::State;

use super::Member;

/// Says whether all these programs run on the member, and whether every one that runs reports the right version.
pub fn runs_its_programs(state: &State, member: &Member, programs: &[&str]) -> Answer {
    let name = member.name();
    let Some(running) = &state.nodes[name].components else {
        return Answer::unknown(format!("{name} could not be asked for its versions"));
    };
    let is_running = |program: &str| running.iter().any(|(found, _)| found == program);
    if let Some(absent) = programs.iter().find(|program| !is_running(program)) {
        return Answer::pending(format!("{absent} was not running on {name}"));
    }
    for (program, reported) in running {
        let is_distro = DistroName::of_program(program).is_some();
        let wanted = if is_distro { &member.release.version } else { member.release.components() };
        if !check::components::reports(program, reported, wanted) {
            return Answer::pending(format!("{program} on {name} still runs {reported}, not {wanted}"));
        }
    }
    Answer::met("")
}
