//! `power-off`: stops nodes at once.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Machines;

use super::Context;
use super::faults::{self, HoldFrom, Timing};
use crate::cluster::FaultKind;

pub async fn perform(context: Context<'_>, step: &Machines, timing: Timing) -> Done {
    let members = context.nodes()?.select(&step.nodes)?;
    faults::inject(context, faults::on_each(members, FaultKind::Off), timing, HoldFrom::Taken).await
}
