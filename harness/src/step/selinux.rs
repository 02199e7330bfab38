//! `selinux`: changes the mode of nodes.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::SelinuxMode;

use super::Context;

pub async fn perform(context: Context<'_>, step: &SelinuxMode) -> Done {
    let nodes = context.nodes()?;
    for member in nodes.select(&step.nodes)? {
        nodes.set_selinux(&member, step.mode).await?;
    }
    Ok(())
}
