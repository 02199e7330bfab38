//! Asks the authorizer whether a service account may do something, in the words that a real request would have.

use std::time::Duration;

use hopcheck_core::base::object::list;
use hopcheck_core::history::{Access, Authorization, KindName, Record};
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
    let answer = tokio::time::timeout(history.time_scale.of(PATIENCE), authorization(api, question)).await;
    let answer = answer.ok().and_then(Result::ok).unwrap_or_default();
    history.record(Record::Access { question: question.clone(), answer });
}

async fn authorization(api: &Api, question: &Access) -> Reply<Authorization> {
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
    let (account_namespace, account) = question.account.split_once('/').unwrap_or_default();
    let review = json!({"spec": {
        "user": format!("system:serviceaccount:{account_namespace}:{account}"),
        "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{account_namespace}")],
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
    Ok(Authorization { allowed: Some(reply["status"]["allowed"] == true), is_cluster_wide, unknown })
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
