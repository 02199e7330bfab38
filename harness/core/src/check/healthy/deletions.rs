//! The watched objects that were deleted and are still there. The survey has those of other kinds.

use super::KINDS;
use super::flaw::{Flaw, is_judged};
use crate::base::object::Object;
use crate::history::{State, Trouble};

pub fn of_deletions(state: &State) -> impl Iterator<Item = Flaw> {
    let all = KINDS.into_iter().flat_map(|kind| state.tracked(kind));
    all.filter(|seen| seen.object.is_terminating() && is_judged(&seen.object)).filter_map(|seen| {
        let object = &*seen.object;
        let is_running = object.containers().any(|container| container["state"]["running"].is_object());
        let grace = if is_running { object.number("/metadata/deletionGracePeriodSeconds") } else { 0 };
        // A pod may take all of its grace period, which can be hours, and nothing needs to wait for that.
        let due_at = seen.changed_at + grace as f64;
        (state.now >= due_at).then(|| Flaw::of(state, object, &Trouble::of_deletion(object)).underway_since(due_at))
    })
}
