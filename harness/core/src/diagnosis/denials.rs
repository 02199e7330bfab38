//! SELinux denials as evidence.

use super::chain::Chain;
use super::walk::Walk;
use crate::history::{NodeDenial, Position};

/// How many of the last denials are searched.
const DENIALS_SEARCHED: usize = 2000;

impl<'a> Walk<'a> {
    /// The latest of these denials, or of those among them with a known cause.
    pub(super) fn denial(&self, is_wanted: impl Fn(Position, &NodeDenial) -> bool) -> Option<Chain<'a>> {
        let wanted = self
            .state
            .denials
            .iter()
            .rev()
            .filter(|(position, seen)| is_wanted(*position, seen))
            .take(DENIALS_SEARCHED);
        Chain::best(wanted.map(|(position, seen)| {
            let is_enforced = self.state.nodes[&seen.node].selinux == Some(crate::base::Selinux::Enforcing);
            self.evidence("SELinux", &seen.to_string(), is_enforced && *position >= self.state.current_step())
        }))
    }

    /// An enforced denial of this step that a signature knows, whatever it was about.
    pub(super) fn known_denial(&self) -> Option<Chain<'a>> {
        let is_candidate = |position, seen: &NodeDenial| {
            position >= self.state.current_step() && !seen.is_proof() && seen.denial.permissive != Some(true)
        };
        self.denial(is_candidate).filter(|chain| chain.signature.is_some())
    }
}
