//! The moments that `since` names.

use crate::check::{Answer, Early, Since};
use crate::history::{Position, State};

/// The position in the history at which the step `since` started.
pub fn start(state: &State, since: &Since) -> Early<Position> {
    let name = since.as_ref().map(|name| name.as_str());
    state
        .start_of(name)
        .map(|step| step.position)
        .ok_or_else(|| Answer::pending(format!("the step {} has not started", name.unwrap_or_default())))
}

/// How things stood as the step `since` ended.
pub fn baseline<'a>(state: &'a State, since: &Since) -> Early<&'a State> {
    let name = since.as_ref().map(|name| name.as_str());
    state
        .at_end_of(name)
        .ok_or_else(|| Answer::pending(format!("the step {} has not ended", name.unwrap_or("before this one"))))
}
