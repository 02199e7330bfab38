//! `writes`: whether the datastore kept all that the API acknowledged.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::since::start;
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::base::text::{counted, some_of};
use crate::history::{Source, State};
use crate::yaml::Validation;

/// No write that the API acknowledged since the step is lost. hopcheck makes the writes, through every server.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    /// The step at whose start the writes begin. Default: the first step, or the start of a `throughout`.
    pub since: Since,
}

impl Checker for Writes {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: true,
            looks_back: true,
            is_positive: false,
            reach: Reach::Probes,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Writes]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let lost =
            state.lost_writes.as_ref().ok_or_else(|| Answer::unknown("no server could be asked for the writes"))?;
        let acknowledged: Vec<_> = state.writes.iter().filter(|(position, ..)| *position >= since).collect();
        let missing: Vec<_> = acknowledged.iter().filter(|(_, number, _)| lost.binary_search(number).is_ok()).collect();
        let total = counted(acknowledged.len(), "acknowledged write");
        Ok(match missing.len() {
            0 if acknowledged.is_empty() => Answer::pending("no write was acknowledged"),
            0 => Answer::met(format!("all of {total} are there")),
            count => {
                let which = some_of(missing.iter().map(|(_, number, server)| format!("{number} by {server}")), ", ");
                Answer::impossible(format!("{count} lost of {total}: {which}"))
            }
        })
    }
}
