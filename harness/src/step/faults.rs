//! What the verbs that break something share, and `faults`, which runs steps in the middle of another.

use std::time::{Duration, Instant};

use futures::future::{join_all, try_join_all};
use hopcheck_core::history::{Acted, Done, Failure, Statement, Stop};
use hopcheck_core::scenario::FAULT_DEADLINE;
use hopcheck_core::scenario::step::{Action, Step};
use tokio_util::sync::CancellationToken;

use super::{Context, expect, interrupt};
use crate::cluster::{Fault, FaultKind, Nodes};
use crate::distro::Member;

#[derive(Clone, Copy)]
pub struct Timing {
    /// The deadline for doing a fault, and again for undoing it.
    pub limit: Duration,
    /// How long the fault lasts, which no deadline counts. Without this it is left standing.
    pub hold: Option<Duration>,
}

/// The moment from which a fault's `hold` counts.
pub enum HoldFrom {
    /// When it was asked for. This suits a fault whose undoing takes as long to reach the node as its doing did.
    Asked,
    /// When it was seen to have taken.
    Taken,
}

/// The same fault for each of these members.
pub fn on_each(members: Vec<Member>, kind: FaultKind) -> Vec<Fault> {
    members.into_iter().map(|member| Fault { member, kind: kind.clone() }).collect()
}

/// Injects all the faults at once, and undoes them after their `hold` if they have one.
pub async fn inject(context: Context<'_>, faults: Vec<Fault>, timing: Timing, hold_from: HoldFrom) -> Done {
    let nodes = context.nodes()?;
    let asked = Instant::now();
    context.within(timing.limit, try_join_all(faults.iter().map(|fault| nodes.inject(fault)))).await?;
    let Some(hold) = timing.hold else { return Ok(()) };
    let began = match hold_from {
        HoldFrom::Asked => asked,
        HoldFrom::Taken => Instant::now(),
    };
    tokio::time::sleep_until((began + hold).into()).await;
    context.within(timing.limit, nodes.undo(&faults)).await
}

/// Runs a step with its faults, and then undoes them. A fault that never fired fails the step, which has not
/// tested what it says.
pub async fn with_faults(context: Context<'_>, step: &Step, action: impl Future<Output = Done>) -> Acted {
    let earlier = standing_faults(context);
    let ended = CancellationToken::new();
    let interrupted = CancellationToken::new();
    let work = async {
        let done = interrupted.run_until_cancelled(action).await;
        ended.cancel();
        done
    };
    let fire = async |fault: &Step| {
        if ended.run_until_cancelled(expect::first_moment(context.session, &fault.once)).await.is_none() {
            let words: Vec<_> = fault.once.iter().map(|check| check.as_written()).collect();
            let unmet = Failure::of([Statement::Expected(words.join(", "))]);
            let heading = format!("the step ended before its fault `{}` could fire", fault.action.verb());
            return Err(Stop::Failed(unmet.under(heading)));
        }
        if let Action::Interrupt(signal) = &fault.action {
            return interrupt::perform(context, signal, step, &interrupted).await;
        }
        super::perform(context, fault).await
    };
    let (done, fired) = tokio::join!(work, join_all(context.cell.faults(step).map(fire)));
    let is_new = |fault: &Fault| !fired.is_empty() && !earlier.iter().any(|old| old.is(fault));
    let own: Vec<_> = standing_faults(context).into_iter().filter(is_new).collect();
    let undone = if own.is_empty() { Ok(()) } else { context.within(FAULT_DEADLINE, undo(context, &own)).await };
    Acted {
        acts: step.acts(),
        preparation: None,
        interrupted: done.is_none(),
        action: done.and_then(Result::err),
        faults: fired.into_iter().collect::<Done>().and(undone).err(),
    }
}

/// Whether any fault has not been undone.
pub fn has_standing_faults(context: Context<'_>) -> bool {
    !standing_faults(context).is_empty()
}

pub async fn undo_standing_faults(context: Context<'_>) -> Done {
    undo(context, &standing_faults(context)).await
}

fn standing_faults(context: Context<'_>) -> Vec<Fault> {
    context.nodes.map(Nodes::faults).unwrap_or_default()
}

async fn undo(context: Context<'_>, faults: &[Fault]) -> Done {
    context.nodes()?.undo(faults).await
}
