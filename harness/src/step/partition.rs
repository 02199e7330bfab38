//! `partition`: cuts nodes off from others.

use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::step::Partition;

use super::Context;
use super::faults::{self, HoldFrom, Timing};
use crate::cluster::FaultKind;

pub async fn perform(context: Context<'_>, step: &Partition, timing: Timing) -> Done {
    let nodes = context.nodes()?;
    let cut_off = nodes.select(&step.nodes)?;
    let mut others = nodes.select(&step.from)?;
    others.retain(|peer| cut_off.iter().all(|member| member.number != peer.number));
    if others.is_empty() {
        return Err(Stop::failed("there is no other node to be cut off from"));
    }
    let peers = others.iter().map(|peer| peer.name().to_owned()).collect();
    faults::inject(context, faults::on_each(cut_off, FaultKind::CutOff(peers)), timing, HoldFrom::Asked).await
}
