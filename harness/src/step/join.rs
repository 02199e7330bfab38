//! `join`: adds a node.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Join;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Join) -> Done {
    let nodes = context.nodes()?;
    let first = nodes.first_server();
    let mut plan = nodes.plan_node(step.role, first.release.clone());
    if let Some(wanted) = &step.version {
        plan.release = context.release(wanted).await?;
    }
    // Hops may have changed the profile since the cluster began.
    plan.settings.cis = first.settings.cis;
    plan.settings.merge(&step.config, &step.args, None);
    let baseline = nodes.baseline().await;
    let joined = nodes.join(plan).await?;
    // A server of another release replaces the add-ons as it starts.
    if joined.release != first.release { nodes.await_packaged(&baseline, &[joined]).await } else { Ok(()) }
}
