//! `start`, `stop` and `restart`, which differ only in the verb that systemctl gets.

use hopcheck_core::history::Done;
use hopcheck_core::scenario::step::Units;

use super::Context;

pub async fn perform(context: Context<'_>, verb: &str, step: &Units) -> Done {
    let nodes = context.nodes()?;
    for (member, unit) in nodes.holders_of(&step.unit, &step.nodes).await? {
        nodes.control_unit(&member, verb, &unit, step.wait).await?;
    }
    Ok(())
}
