//! `error`: text of the failing step's own error. It has no keys but the pattern.

use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::history::{Source, State};
use crate::values::Pattern;
use crate::yaml::Validation;

impl Checker for Pattern {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: !self.matches(""),
            reach: Reach::Api,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        context.require(
            context.is_in_signature,
            "`error` belongs to a bug's signature",
            "use `fails` on the step that must fail",
        )
    }

    fn sources(&self) -> Vec<Source> {
        Vec::new()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        Ok(match state.errors.last().filter(|error| self.matches(error)) {
            Some(error) => Answer::met(error),
            None => Answer::pending("the step's error does not say that"),
        })
    }
}
