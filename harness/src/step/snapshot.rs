//! `snapshot`: saves the datastore under a name.

use hopcheck_core::history::Done;
use hopcheck_core::values::Name;

use super::Context;

pub async fn perform(context: Context<'_>, name: &Name) -> Done {
    context.nodes()?.snapshot(&name.0).await
}
