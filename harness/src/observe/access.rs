//! Asks the authorizer whether someone may do something, in the words that a real request would have.

use std::time::Duration;

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Access, Authorization, KindName, Record, State, Who};
use serde_json::{Value, json};

use crate::api::{Api, Reply, Resource};
use crate::live::History;

const PATIENCE: Duration = Duration::from_secs(10);
/// The verbs of requests.
const REQUEST_VERBS: [&str; 8] = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
/// The verbs that admission and authentication ask the authorizer about.
const SPECIAL_VERBS: [&str; 9] = ["*", "use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy"];
/// The resources of those verbs that discovery does not list.
const UNLISTED_RESOURCES: [&str; 6] = ["*", "users", "groups", "uids", "userextras", "signers"];

pub async fn ask(api: &Api, history: &History, question: &Access) {
    let mut answer = None;
    if let Some(identity) = history.read(|state| Identity::of(&question.who, state)) {
        let asking = tokio::time::timeout(history.time_scale.of(PATIENCE), authorization(api, identity, question));
        answer = asking.await.ok().and_then(Result::ok);
    }
    history.record(Record::Access { question: question.clone(), answer: answer.unwrap_or_default() });
}

/// What authentication would tell the authorizer of a real request.
struct Identity {
    user: String,
    groups: Vec<String>,
}

impl Identity {
    /// A node that has not been made yet has none.
    fn of(who: &Who, state: &State) -> Option<Self> {
        let (user, mut groups) = match who {
            Who::Account(account) => {
                let (namespace, name) = account.split_once('/').unwrap_or_default();
                let groups = vec!["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
                (format!("system:serviceaccount:{namespace}:{name}"), groups)
            }
            Who::User { name, groups } => (name.clone(), groups.clone()),
            Who::Node(node) => {
                (format!("system:node:{}", state.nodes.get(node)?.hostname), vec!["system:nodes".into()])
            }
        };
        let is_anonymous = user == "system:anonymous" || groups.iter().any(|group| group == "system:unauthenticated");
        groups.push(if is_anonymous { "system:unauthenticated" } else { "system:authenticated" }.to_owned());
        Some(Self { user, groups })
    }
}

async fn authorization(api: &Api, identity: Identity, question: &Access) -> Reply<Authorization> {
    // Discovery would wait out an outage, which the history must learn of instead.
    api.try_get("/version").await?;
    let (typed, subresource) = question.resource.split_once('/').unwrap_or((&question.resource, ""));
    let served = api.resolve(&KindName::new(typed, None)).await?;
    let (resource, group) = served.as_ref().map_or(typed.split_once('.').unwrap_or((typed, "")), Resource::in_rules);

    let is_request = REQUEST_VERBS.contains(&question.verb.as_str());
    let is_cluster_wide = is_request && served.as_ref().is_some_and(|served| !served.namespaced);
    let namespace = match is_cluster_wide {
        // A request for one Namespace counts as one inside it.
        true if resource == "namespaces" => question.name.as_deref().unwrap_or_default(),
        true => "",
        false => &question.namespace,
    };
    let review = json!({"spec": {
        "user": identity.user,
        "groups": identity.groups,
        "resourceAttributes": {
            "verb": question.verb, "group": group, "resource": resource, "subresource": subresource,
            "name": question.name, "namespace": namespace,
        },
    }});
    let reply = api.try_post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;

    // Products make up verbs and resources of their own, and a role may name a kind that is not installed yet.
    let is_verb_known = is_request
        || SPECIAL_VERBS.contains(&question.verb.as_str())
        || has_rule(api, |rule| names(rule, "verbs", &question.verb)).await?;
    let is_served = match &served {
        Some(served) => subresource.is_empty() || api.has_subresource(served, subresource).await?,
        None => UNLISTED_RESOURCES.contains(&resource),
    };
    let in_rules = if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") };
    let is_resource_known = is_served
        || has_rule(api, |rule| names(rule, "resources", &in_rules) && names(rule, "apiGroups", group)).await?;
    let unknown = match (is_verb_known, is_resource_known) {
        (false, _) => Some(format!("verb `{}`", question.verb)),
        (_, false) => Some(format!("resource `{}`", question.resource)),
        _ => None,
    };
    let reason = [reply.text("/status/reason"), reply.text("/status/evaluationError")].into_iter();
    let reason = reason.filter(|words| !words.is_empty()).collect::<Vec<_>>().join("; ");
    Ok(Authorization {
        allowed: Some(reply["status"]["allowed"] == true),
        is_cluster_wide,
        unknown,
        reason: Some(reason),
    })
}

fn names(rule: &Value, key: &str, word: &str) -> bool {
    list(&rule[key]).iter().any(|named| named == word)
}

/// Whether any Role or ClusterRole has such a rule.
async fn has_rule(api: &Api, fits: impl Fn(&Value) -> bool) -> Reply<bool> {
    for kind in ["ClusterRole", "Role"] {
        let roles = api.try_get(&Resource::built_in("rbac.authorization.k8s.io/v1", kind).path(None)).await?;
        if list(&roles["items"]).iter().flat_map(|role| list(&role["rules"])).any(&fits) {
            return Ok(true);
        }
    }
    Ok(false)
}
