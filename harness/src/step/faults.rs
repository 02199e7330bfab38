//! The verbs that break something, and `faults`, which runs steps in the middle of another.

use std::time::{Duration, Instant};

use futures::future::{join_all, try_join_all};
use hopcheck_core::history::{Acted, Done, Failure, Statement, Stop};
use hopcheck_core::scenario::FAULT_DEADLINE;
use hopcheck_core::scenario::step::{Action, Signal, Step};
use tokio_util::sync::CancellationToken;

use super::{Context, commands, expect};
use crate::cluster::{Cluster, Fault, FaultKind};

/// What a verb does to which nodes; none for a verb that is no fault.
async fn planned(cluster: &Cluster<'_>, action: &Action, lasts: bool) -> Done<Vec<Fault>> {
    let each = |harm: FaultKind| -> Done<Vec<Fault>> {
        Ok(cluster.select(action.nodes())?.into_iter().map(|member| Fault { member, harm: harm.clone() }).collect())
    };
    match action {
        Action::Kill(victim) | Action::Pause(victim) => {
            let harm = |unit| {
                if matches!(action, Action::Kill(_)) {
                    FaultKind::Killed { unit, stays_down: lasts }
                } else {
                    FaultKind::Paused { unit }
                }
            };
            let holders = cluster.holders_of(&victim.unit, &victim.nodes).await?;
            Ok(holders.into_iter().map(|(member, unit)| Fault { member, harm: harm(unit) }).collect())
        }
        Action::Reboot(_) => each(FaultKind::Rebooted),
        Action::PowerOff(_) => each(FaultKind::Off),
        Action::Partition(partition) => {
            let cut_off = cluster.select(&partition.nodes)?;
            let others = cluster
                .select(&partition.from)?
                .into_iter()
                .filter(|peer| cut_off.iter().all(|member| member.number != peer.number));
            let peers: Vec<_> = others.map(|peer| peer.name().to_owned()).collect();
            if peers.is_empty() {
                return Err(Stop::failed("there is no other node to be cut off from"));
            }
            each(FaultKind::CutOff(peers))
        }
        _ => Ok(Vec::new()),
    }
}

/// On all its nodes at once. With a `hold` it is undone after that long, which no deadline counts.
pub async fn perform(cluster: &Cluster<'_>, action: &Action, within: Duration, hold: Option<Duration>) -> Done {
    let faults = cluster.waiter.within(within, planned(cluster, action, hold.is_some())).await?;
    let asked = Instant::now();
    cluster.waiter.within(within, try_join_all(faults.iter().map(|fault| cluster.inject(fault)))).await?;
    let Some(hold) = hold else { return Ok(()) };
    // Undoing these takes as long to reach the node as doing them did.
    let began = if matches!(action, Action::Pause(_) | Action::Partition(_)) { asked } else { Instant::now() };
    tokio::time::sleep_until((began + hold).into()).await;
    cluster.waiter.within(within, cluster.undo(&faults)).await
}

pub async fn heal(cluster: &Cluster<'_>, action: &Action) -> Done {
    let members = cluster.select(action.nodes())?;
    let is_theirs = |fault: &Fault| members.iter().any(|member| member.number == fault.member.number);
    let faults: Vec<_> = cluster.faults().into_iter().filter(is_theirs).collect();
    if faults.is_empty() { Err(Stop::failed("there is no fault to undo")) } else { cluster.undo(&faults).await }
}

/// Runs a step with its faults, and then undoes them. A fault that never fired fails the step, which has not
/// tested what it says.
pub async fn with_faults(context: Context<'_>, step: &Step, action: impl Future<Output = Done>) -> Acted {
    let (cluster, earlier) = (context.cluster, context.cluster.faults());
    let (ended, interrupted) = (CancellationToken::new(), CancellationToken::new());
    let work = async {
        let done = interrupted.run_until_cancelled(action).await;
        ended.cancel();
        done
    };
    let fire = async |fault: &Step| {
        if ended.run_until_cancelled(expect::first_moment(context.session, &fault.once)).await.is_none() {
            let words: Vec<_> = fault.once.iter().map(|check| check.words()).collect();
            let unmet = Failure::of([Statement::Expected(words.join(", "))]);
            let heading = format!("the step ended before its fault `{}` could fire", fault.action.verb());
            return Err(Stop::Failed(unmet.under(heading)));
        }
        let Action::Interrupt(signal) = &fault.action else { return super::perform(context, fault).await };
        interrupted.cancel();
        let signalled = commands::end(cluster, **signal == Signal::Kill).await?;
        if signalled == 0 && commands::are_run_by(&step.action) {
            return Err(Stop::failed("the step had no command running when it was to be interrupted"));
        }
        Ok(())
    };
    let (done, fired) = tokio::join!(work, join_all(context.cell.faults(step).map(fire)));
    let is_new = |fault: &Fault| !fired.is_empty() && !earlier.iter().any(|old| old.is(fault));
    let own: Vec<_> = cluster.faults().into_iter().filter(is_new).collect();
    let undone = if own.is_empty() { Ok(()) } else { cluster.waiter.within(FAULT_DEADLINE, cluster.undo(&own)).await };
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
    !context.cluster.faults().is_empty()
}

pub async fn undo_standing_faults(context: Context<'_>) -> Done {
    context.cluster.undo(&context.cluster.faults()).await
}
