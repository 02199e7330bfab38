//! `jobs`: the state of Jobs.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{judge_each, selecting};
use super::common::since::Baseline;
use super::common::unchanged::ComparedFields;
use super::running::Countable;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::object::Object;
use crate::history::{Source, State, kinds};
use crate::values::Count;
use crate::yaml::Validation;

selecting!(Jobs {
    /// The Job's state. It is `active` while it is neither complete nor failed.
    pub state: Option<JobState>,
    /// How many of its pods have failed.
    pub failures: Option<Count>,
});

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Complete,
    Failed,
    /// Neither complete nor failed.
    Active,
}

impl Checker for Jobs {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: self.selection().needs_one(),
            // Which node a Job is on changes with its pods, and a census does not follow those.
            reach: Reach::Api,
            rejudge: if self.nodes.is_empty() { Rejudge::ByCensus(self.selection(), self) } else { Rejudge::Always },
        }
    }

    fn validate(&self, _: &Context<'_>) -> Validation {
        Ok(())
    }

    fn sources(&self) -> Vec<Source> {
        let mut sources = vec![Source::kind(kinds::JOB)];
        if !self.nodes.is_empty() {
            sources.push(Source::kind(kinds::POD));
        }
        sources
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let wants_health = self.state == Some(JobState::Complete);
        judge_each(state, kinds::JOB, self.selection(), wants_health, |job| self.inspect(job))
    }
}

impl Countable for Jobs {
    fn kind(&self) -> String {
        kinds::JOB.to_owned()
    }

    fn inspect(&self, job: &Value) -> (bool, String) {
        let (actual, state_name) = match (job.has_condition("Complete"), job.has_condition("Failed")) {
            (true, _) => (JobState::Complete, "complete"),
            (_, true) => (JobState::Failed, "failed"),
            _ => (JobState::Active, "active"),
        };
        let [active, succeeded, failed] =
            ["active", "succeeded", "failed"].map(|field| job.number(&format!("/status/{field}")));
        let holds =
            self.state.is_none_or(|state| state == actual) && self.failures.is_none_or(|count| count.holds(failed));
        (holds, format!("{state_name}; its pods: {active} active, {succeeded} succeeded, {failed} failed"))
    }

    fn compared_fields(&self, _: &Value) -> ComparedFields {
        Vec::new()
    }

    fn baseline(&self) -> Option<Baseline<'_>> {
        None
    }

    fn staleness(&self, _: &State, _: &Value) -> Option<String> {
        None
    }
}

#[cfg(test)]
mod tests;
