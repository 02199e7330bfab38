//! `can`: whether a service account, a user or a node may do something, as the API server's authorizer says.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude, visible};
use super::common::subject::has_namespace;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::base::object::{Object, list};
use crate::history::{Access, Source, State, Who, kinds};
use crate::values::yes;
use crate::yaml::{OneOrMany, Spanned, Validation};

const BINDINGS: [&str; 2] = [kinds::ROLE_BINDING, kinds::CLUSTER_ROLE_BINDING];
/// Kubernetes itself puts users in these groups, so they exist whether or not a binding names them.
const BUILT_IN_GROUPS: [&str; 5] =
    ["system:authenticated", "system:unauthenticated", "system:masters", "system:nodes", "system:serviceaccounts"];

/// Whether a service account, a user or a node may do something.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Can {
    /// The account that asks, as `NAMESPACE/NAME` or a name in `namespace`. Give this, `user` or `node`.
    pub service_account: Option<String>,
    /// The user who asks.
    pub user: Option<String>,
    /// The groups that `user` is in, besides `system:authenticated`.
    #[serde(default)]
    pub groups: OneOrMany<String>,
    /// The one node that asks, as `system:node:HOSTNAME` in `system:nodes`.
    pub node: Option<Spanned<String>>,
    /// The verbs to ask about, such as `get`. The answer must be the same for each.
    pub verb: OneOrMany<String>,
    /// The resource, as kubectl takes it: `secrets`, `deploy`, `jobs.batch` or `pods/eviction`.
    pub resource: String,
    /// The name of one object of that resource.
    pub name: Option<String>,
    /// The namespace to ask about, or `'*'` for all at once. Default: a service account's own, or else `default`.
    pub namespace: Option<String>,
    /// The answer that the authorizer must give.
    #[serde(default = "yes")]
    pub allowed: bool,
}

impl Checker for Can {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: self.node.as_slice(),
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            reach: Reach::Probes,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        let given = [self.service_account.is_some(), self.user.is_some(), self.node.is_some()];
        context.require(
            given.into_iter().filter(|is_given| *is_given).count() == 1,
            "`can` asks about one service account, one user or one node",
            "give exactly one of `service-account`, `user` and `node`",
        )?;
        context.require(self.groups.is_empty() || self.user.is_some(), "`groups` go with `user`", "remove `groups`")?;
        if let Some(user) = &self.user {
            context.require(!user.is_empty(), "this user has no name", "give one, such as `alice`")?;
            context.require(
                !user.starts_with("system:serviceaccount:") || !self.groups.is_empty(),
                "as a user, a service account would lack the groups that it really has",
                "write `service-account: NAMESPACE/NAME`",
            )?;
        }
        self.node.iter().try_for_each(|node| context.require_one_node(node))?;
        context.require(!self.verb.is_empty(), "there is no verb to ask about", "list one, such as `get`")
    }

    fn sources(&self) -> Vec<Source> {
        let of_subject: &[&str] = match self.who() {
            Who::Account(_) => &[kinds::SERVICE_ACCOUNT],
            Who::User { .. } => &BINDINGS,
            Who::Node(_) => &[kinds::NODE],
        };
        self.questions().map(Source::Access).chain(of_subject.iter().copied().map(Source::kind)).collect()
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let who = title_of(&self.who(), state)?;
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
            let named = question.name.as_ref().map_or(String::new(), |name| format!(" by the name {name}"));
            let reason = match answer.reason.as_deref() {
                Some("") if !allowed => ": no rule allows it".to_owned(),
                Some("") | None => String::new(),
                Some(reason) => format!(": {reason}"),
            };
            let seen = format!("{who} {may} {} {} in {scope}{named}{reason}", question.verb, question.resource);
            inspections.push(Inspection { holds: allowed == self.allowed, seen, suspect: None });
        }
        let answer = conclude("verb", None, Match::All, inspections);
        Ok(answer.proven_by(|| has_namespace(state, self.namespace.as_deref()).and_then(|()| self.has_user(state))))
    }
}

impl Can {
    fn who(&self) -> Who {
        if let Some(name) = &self.user {
            return Who::User { name: name.clone(), groups: self.groups.to_vec() };
        }
        if let Some(node) = &self.node {
            return Who::Node(node.value.clone());
        }
        let account = self.service_account.clone().unwrap_or_default();
        let namespace = self.namespace.as_deref().filter(|name| *name != "*").unwrap_or("default");
        Who::Account(if account.contains('/') { account } else { format!("{namespace}/{account}") })
    }

    /// What the authorizer is asked: one question for each verb.
    fn questions(&self) -> impl Iterator<Item = Access> {
        let who = self.who();
        let namespace = match (self.namespace.as_deref(), &who) {
            (Some("*"), _) => "",
            (Some(given), _) => given,
            (None, Who::Account(account)) => account.split('/').next().unwrap_or_default(),
            (None, Who::User { .. } | Who::Node(_)) => "default",
        };
        let question = Access {
            namespace: namespace.to_owned(),
            who,
            verb: String::new(),
            resource: self.resource.clone(),
            name: self.name.clone(),
        };
        self.verb.iter().map(move |verb| Access { verb: verb.clone(), ..question.clone() })
    }

    /// Answers early if a refusal may be due to a misspelt user or group. Those are no objects, and only bindings
    /// tell of them.
    fn has_user(&self, state: &State) -> Early<()> {
        let Some(user) = self.user.as_ref().filter(|_| !self.allowed) else { return Ok(()) };
        BINDINGS.iter().try_for_each(|kind| visible(state, kind))?;
        let is_bound = |kind: &str, name: &str| {
            let bindings = BINDINGS.iter().flat_map(|binding| state.ever(binding));
            let mut subjects = bindings.flat_map(|binding| list(&binding.object["subjects"]));
            subjects.any(|subject| subject["kind"] == kind && subject["name"] == name)
        };
        let is_known = |group: &str| BUILT_IN_GROUPS.contains(&group) || is_bound("Group", group);
        if let Some(group) = self.groups.iter().find(|group| !is_known(group)) {
            return Err(Answer::unproven(format!("no binding has named the group {group}")));
        }
        if self.groups.is_empty() && user != "system:anonymous" && !is_bound("User", user) {
            let fix = "for a user with no rights of their own, add `groups: system:authenticated`";
            return Err(Answer::unproven(format!("no binding has named the user {user}; {fix}")));
        }
        Ok(())
    }
}

/// How an answer names the one who asks. It answers early if there is none, since the authorizer would refuse a
/// misspelt one everything.
fn title_of(who: &Who, state: &State) -> Early<String> {
    match who {
        Who::Account(account) => {
            visible(state, kinds::SERVICE_ACCOUNT)?;
            let missing = || Answer::pending(format!("there is no service account {account}"));
            state.object(kinds::SERVICE_ACCOUNT, account).map(|_| who.to_string()).ok_or_else(missing)
        }
        Who::User { .. } => Ok(who.to_string()),
        Who::Node(name) => {
            visible(state, kinds::NODE)?;
            let is_registered = |hostname: &str| state.ever(kinds::NODE).any(|node| node.object.name() == hostname);
            let node = state.nodes.get(name).filter(|node| is_registered(&node.hostname));
            let node = node.ok_or_else(|| Answer::pending(format!("the API has never had the node {name}")))?;
            Ok(format!("system:node:{}", node.hostname))
        }
    }
}
