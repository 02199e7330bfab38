//! The commands that a step runs on nodes for the user. They are marked, so that they can be ended with it.

use hopcheck_core::history::{Done, State};
use hopcheck_core::scenario::step::Action;

use super::Context;
use crate::cluster::Session;
use crate::machine::script;

/// Returns the variable that marks a command as the current step's, as `NAME=VALUE`.
pub fn mark(session: &Session<'_>) -> String {
    format!("HOPCHECK_STEP={}", session.history().read(State::current_step))
}

/// Whether this action runs marked commands.
pub fn are_run_by(action: &Action) -> bool {
    match action {
        Action::Exec(keys) => !keys.is_in_pods(),
        Action::Helm(_) | Action::Rancher(_) => true,
        Action::Apply(_)
        | Action::Patch(_)
        | Action::Delete(_)
        | Action::Put(_)
        | Action::Local(_)
        | Action::Expect(_)
        | Action::Upgrade(_)
        | Action::Watch(_)
        | Action::Join(_)
        | Action::Remove(_)
        | Action::Drain(_)
        | Action::Uncordon(_)
        | Action::Snapshot(_)
        | Action::Rollback(_)
        | Action::Start(_)
        | Action::Stop(_)
        | Action::Restart(_)
        | Action::Controller(_)
        | Action::Webhook(_)
        | Action::Selinux(_)
        | Action::Kill(_)
        | Action::Pause(_)
        | Action::Reboot(_)
        | Action::PowerOff(_)
        | Action::Partition(_)
        | Action::Heal(_)
        | Action::Interrupt(_) => false,
    }
}

/// Ends the current step's commands, and returns how many processes were still running.
pub async fn end(context: Context<'_>, at_once: bool) -> Done<u64> {
    let Some(nodes) = context.nodes else { return Ok(0) };
    let signal = if at_once { "KILL" } else { "TERM" };
    let mut count = 0;
    for member in nodes.members().iter().filter(|member| nodes.is_meant_to_run(member)) {
        let said = member.node.script(script!("end-commands.sh"), &[&mark(context.session), signal]).await?;
        count += said.trim().parse::<u64>().unwrap_or_default();
    }
    Ok(count)
}

/// Ends the commands of a step that has gone wrong. An error in that must not take the place of the step's own.
pub async fn end_or_warn(context: Context<'_>) {
    if let Err(stop) = end(context, false).await {
        context.session.history().warn(format!("the commands of a step may still be running: {stop}"));
    }
}
