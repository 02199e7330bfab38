//! `uncordon`: lets pods onto cordoned nodes again.

use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::step::Drain;

use super::Context;
use crate::api::Resource;

pub async fn perform(context: Context<'_>, step: &Drain) -> Done {
    let session = context.session;
    let mut was_any_cordoned = false;
    for (_, hostname) in context.select(&step.nodes).await? {
        session.waiter.doing("the API had not answered");
        let node = session.api().get(&Resource::built_in("v1", "Node").object_path(None, &hostname)).await?;
        if node["spec"]["unschedulable"] == true {
            was_any_cordoned = true;
            session.set_schedulable(&hostname, true).await?;
            session.await_schedulable(&hostname, true).await?;
        }
    }
    if was_any_cordoned { Ok(()) } else { Err(Stop::failed("none of these nodes was cordoned")) }
}
