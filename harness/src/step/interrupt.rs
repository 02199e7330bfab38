//! `interrupt`: ends a step where it is, with the commands that it runs.

use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::step::{Signal, Step};
use tokio_util::sync::CancellationToken;

use super::{Context, commands};

pub async fn perform(context: Context<'_>, signal: &Signal, step: &Step, action: &CancellationToken) -> Done {
    action.cancel();
    let signalled = commands::end(context, *signal == Signal::Kill).await?;
    if signalled == 0 && commands::are_run_by(&step.action) {
        return Err(Stop::failed("the step had no command running when it was to be interrupted"));
    }
    Ok(())
}
