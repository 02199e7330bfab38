//! `can`: whether a service account may do something, as the API server's authorizer says.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude, visible};
use super::common::subject::has_namespace;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::history::{Access, Source, State, kinds};
use crate::values::yes;
use crate::yaml::{OneOrMany, Validation};

/// Whether a service account may do something.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Can {
    /// `NAMESPACE/NAME`, or a name in `namespace`.
    pub service_account: String,
    pub verb: OneOrMany<String>,
    /// As kubectl takes it: `secrets`, `deploy`, `jobs.batch` or `pods/eviction`.
    pub resource: String,
    /// The name of one object.
    pub name: Option<String>,
    /// Where it acts: the account's own namespace unless given; `'*'` for all.
    pub namespace: Option<String>,
    #[serde(default = "yes")]
    pub allowed: bool,
}

impl Checker for Can {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &[],
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        context.require(!self.verb.is_empty(), "there is no verb to ask about", "list one, such as `get`")
    }

    fn sources(&self) -> Vec<Source> {
        self.questions().map(Source::Access).chain([Source::kind(kinds::SERVICE_ACCOUNT)]).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        visible(state, kinds::SERVICE_ACCOUNT)?;
        // The authorizer denies a misspelt account everything.
        if state.object(kinds::SERVICE_ACCOUNT, &self.account()).is_none() {
            return Ok(Answer::pending(format!("there is no service account {}", self.account())));
        }
        let mut inspections = Vec::new();
        for question in self.questions() {
            let unasked = || Answer::unknown("the API could not be asked");
            let answer = state.access.get(&question).ok_or_else(unasked)?;
            let allowed = answer.allowed.ok_or_else(unasked)?;
            // The authorizer answers any question, also one about what does not exist.
            if let Some(unknown) = &answer.unknown {
                return Ok(Answer::pending(format!("the cluster knows no {unknown}")));
            }
            let scope = match question.namespace.as_str() {
                _ if answer.is_cluster_wide => "the cluster",
                "" => "all namespaces",
                namespace => namespace,
            };
            let may = if allowed { "may" } else { "may not" };
            let seen = format!("{} {may} {} {} in {scope}", question.account, question.verb, question.resource);
            inspections.push(Inspection { holds: allowed == self.allowed, seen, suspect: None });
        }
        let answer = conclude("verb", None, Match::All, inspections);
        Ok(answer.proven_by(|| has_namespace(state, self.namespace.as_deref())))
    }
}

impl Can {
    /// The service account as `NAMESPACE/NAME`.
    fn account(&self) -> String {
        if self.service_account.contains('/') {
            return self.service_account.clone();
        }
        format!(
            "{}/{}",
            self.namespace.as_deref().filter(|name| *name != "*").unwrap_or("default"),
            self.service_account
        )
    }

    /// What the authorizer is asked: one question for each verb.
    fn questions(&self) -> impl Iterator<Item = Access> {
        let account = self.account();
        let namespace = match self.namespace.as_deref() {
            Some("*") => "",
            given => given.or(account.split('/').next()).unwrap_or_default(),
        };
        let question = Access {
            namespace: namespace.to_owned(),
            account,
            verb: String::new(),
            resource: self.resource.clone(),
            name: self.name.clone(),
        };
        self.verb.iter().map(move |verb| Access { verb: verb.clone(), ..question.clone() })
    }
}
