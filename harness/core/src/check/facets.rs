//! What validation, scheduling and judging must know of a check.

use serde_json::Value;

use super::common::select::Selection;
use super::running::Countable;
use crate::base::Reach;
use crate::base::version::Wanted;
use crate::yaml::Spanned;

/// The properties of one check. There is no default, so that a new check must decide on each.
pub struct Facets<'a> {
    /// The step from which the check counts, or with whose end it compares.
    pub since: Option<&'a Spanned<String>>,
    /// The nodes and groups of nodes that the check names.
    pub nodes: &'a [Spanned<String>],
    /// The version that the check compares with, which a run must resolve beforehand.
    pub version: Option<&'a Spanned<Wanted>>,
    /// Whether the check compares with the end of the step `since`.
    pub has_unchanged: bool,
    /// Whether the check judges all that has happened so far, and not the state of one moment.
    pub is_cumulative: bool,
    /// Whether the answer depends on earlier moments, which a cell that starts from a checkpoint has not seen.
    pub looks_back: bool,
    /// Whether the check needs something to be there, and so cannot hold of a cluster where nothing happened.
    pub is_positive: bool,
    /// How far hopcheck must reach into the cluster to observe what the check reads.
    pub reach: Reach,
    pub(super) rejudge: Rejudge<'a>,
}

/// Which changes of objects make a running check be judged again. A cumulative check is judged only on request.
pub(super) enum Rejudge<'a> {
    /// Any change may alter the outcome. This is never wrong, only slow in a large cluster.
    Always,
    /// The outcome depends only on how many of the selected objects are as described.
    ByCensus(Selection<'a>, &'a dyn Countable),
    /// Any change may alter the outcome, except that of a pod for which the function is false.
    OnlyForPods(fn(&Value) -> bool),
}
