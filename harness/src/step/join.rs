//! `join`: adds a node.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Join;

use super::Context;

pub async fn perform(context: Context<'_>, step: &Join) -> Done {
    let nodes = context.nodes()?;
    let first = nodes.first_server();
    let release = match &step.version {
        Some(wanted) => context.release(wanted).await?,
        None => first.release,
    };
    let mut plan = nodes.plan_node(step.role, release);
    // Hops may have changed the profile since the cluster began.
    plan.settings.cis = first.settings.cis;
    plan.settings.merge(&step.config, &step.args, None);
    nodes.join(plan).await.map(drop)
}
