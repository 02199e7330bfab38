//! The moments that `since` names.

use crate::check::{Answer, Early, Since};
use crate::history::{Position, State};
use crate::yaml::{Span, Spanned, Validation, require};

/// The position in the history at which the step `since` started.
pub fn start(state: &State, since: &Since) -> Early<Position> {
    let name = since.as_ref().map(|name| name.as_str());
    state
        .start_of(name)
        .map(|step| step.position)
        .ok_or_else(|| Answer::pending(format!("the step {} has not started", name.unwrap_or_default())))
}

/// The moment that `unchanged` compares with: the start of the step `before`, or else the end of the step `since`.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub since: &'a Since,
    pub before: &'a Since,
}

impl<'a> Baseline<'a> {
    /// The step that it names, if it names one.
    pub fn step(self) -> Option<&'a Spanned<String>> {
        self.before.as_ref().or(self.since.as_ref())
    }

    /// How things stood then.
    pub fn state(self, now: &State) -> Early<&State> {
        if let Some(name) = self.before {
            let unstarted = || Answer::pending(format!("the step {} has not started", name.value));
            return now.at_start_of(name).ok_or_else(unstarted);
        }
        let name = self.since.as_ref().map(|name| name.as_str());
        now.at_end_of(name)
            .ok_or_else(|| Answer::pending(format!("the step {} has not ended", name.unwrap_or("before this one"))))
    }

    /// Refuses a step that has nothing to compare, in a check that has no other use for it.
    pub fn validate(self, has_unchanged: bool, span: Span) -> Validation {
        let key = if self.before.is_some() { "before" } else { "since" };
        let problem = format!("here `{key}` goes with `unchanged`");
        require(has_unchanged || self.step().is_none(), span, &problem, "list what must be unchanged")?;
        require(
            self.since.is_none() || self.before.is_none(),
            span,
            "`since` and `before` exclude each other",
            "keep one",
        )
    }
}
