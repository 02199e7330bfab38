//! `rollback`: returns to the versions, settings and data of a snapshot.

use hopcheck_core::history::Done;
use hopcheck_core::values::Name;

use super::Context;

pub async fn perform(context: Context<'_>, name: &Name) -> Done {
    context.nodes()?.roll_back(&name.0).await
}
