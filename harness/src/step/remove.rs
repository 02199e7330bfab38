//! `remove`: takes nodes out of the cluster, one at a time, and destroys them.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Remove;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Remove) -> Done {
    let nodes = context.nodes()?;
    for member in nodes.select(&step.nodes)? {
        nodes.remove(&member, step.drain).await?;
    }
    Ok(())
}
