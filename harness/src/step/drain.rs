//! `drain`: cordons nodes, evicts their pods and waits until those are gone.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Drain;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Drain) -> Done {
    let session = context.session;
    let nodes = context.select(&step.nodes).await?;
    // All are cordoned first, as by kubectl, so that no pod moves to a node that is drained next.
    for (_, hostname) in &nodes {
        session.set_schedulable(hostname, false).await?;
    }
    for (_, hostname) in &nodes {
        session.await_schedulable(hostname, false).await?;
    }
    for (name, hostname) in &nodes {
        session.drain(hostname, name).await?;
    }
    Ok(())
}
