//! `heal`: undoes the faults of nodes.

use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::step::Machines;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Machines) -> Done {
    let nodes = context.nodes()?;
    let members = nodes.select(&step.nodes)?;
    let mut faults = nodes.faults();
    faults.retain(|fault| members.iter().any(|member| member.number == fault.member.number));
    if faults.is_empty() { Err(Stop::failed("there is no fault to undo")) } else { nodes.undo(&faults).await }
}
