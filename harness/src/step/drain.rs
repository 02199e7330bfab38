//! `drain`: cordons nodes, evicts their pods and waits until those are gone.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Drain;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Drain) -> Done {
    let session = context.session;
    let members = context.nodes()?.select(&step.nodes)?;
    // All are cordoned first, as by kubectl, so that no pod moves to a node that is drained next.
    for member in &members {
        session.set_schedulable(&member.hostname, false).await?;
    }
    for member in &members {
        session.await_schedulable(&member.hostname, false).await?;
    }
    for member in &members {
        session.drain(&member.hostname, member.name()).await?;
    }
    Ok(())
}
