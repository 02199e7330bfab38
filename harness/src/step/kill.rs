//! `kill`: sends SIGKILL to a unit's main process. The step lasts until systemd has the unit back.
//! With `for`, the unit stays down that long first.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Victim;

use super::Context;
use super::faults::{self, HoldFrom, Timing};
use crate::cluster::{Fault, FaultKind};

pub async fn perform(context: Context<'_>, step: &Victim, timing: Timing) -> Done {
    let holders = context.within(timing.limit, context.nodes()?.holders_of(&step.unit, &step.nodes)).await?;
    let fault = |(member, unit)| Fault { member, kind: FaultKind::Killed { unit, stays_down: timing.hold.is_some() } };
    faults::inject(context, holders.into_iter().map(fault).collect(), timing, HoldFrom::Taken).await
}
