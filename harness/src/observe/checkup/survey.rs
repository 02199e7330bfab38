//! Lists the kinds that `healthy` judges and no watch follows, and asks each aggregated API.

use std::time::Duration;

use futures::future::try_join_all;
use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::clipped;
use hopcheck_core::history::{Looked, Survey, Suspect, Trouble};
use serde_json::Value;
use tokio::time::timeout;

use super::{in_time, leases, webhooks};
use crate::api::{Api, ApiError, Reply, Resource};
use crate::live::History;

/// How long an aggregated API may take to say what it serves.
const TIMEOUT: Duration = Duration::from_secs(10);

pub const SURVEYED: [(&str, &str); 7] = [
    ("v1", "Namespace"),
    ("v1", "Service"),
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("apiregistration.k8s.io/v1", "APIService"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
];

/// The objects of all those kinds.
pub struct Listed(Vec<Value>);

impl Listed {
    pub fn of(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |object| object["kind"] == kind)
    }

    pub fn webhook_configurations(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(|object| is_of_webhooks(object))
    }
}

fn is_of_webhooks(object: &Value) -> bool {
    object.text("/kind").ends_with("WebhookConfiguration")
}

pub async fn look(
    api: &Api,
    history: &History,
    trials: &mut webhooks::Trials,
    renewals: &mut leases::Renewals,
) -> Looked<Survey> {
    let permitted =
        SURVEYED.into_iter().filter(|(_, kind)| history.read(|state| !state.is_forbidden(&kind.to_lowercase())));
    let lists = try_join_all(permitted.map(|(version, kind)| list_all(api, version, kind)));
    let listed = Listed(in_time(history, lists).await?.concat());
    let aggregated = listed.of("APIService").filter(|service| service["spec"]["service"].is_object());
    let asked = try_join_all(aggregated.map(|service| ask_aggregated(api, history, service)));
    let (of_apis, of_webhooks) =
        tokio::try_join!(asked, trials.look(api, history, &listed)).map_err(|error| error.to_string())?;

    let mut survey =
        Survey { troubles: of_apis.into_iter().flatten().chain(of_webhooks).collect(), ..Survey::default() };
    survey.troubles.extend(in_time(history, renewals.look(api, history)).await?);
    survey.names.extend(listed.webhook_configurations().flat_map(webhooks::all_names));
    for object in listed.0.iter().filter(|object| !is_of_webhooks(object) && object.label(OWN_LABEL).is_none()) {
        survey.names.insert(format!("{}/{}", object.text("/kind").to_lowercase(), object.title()));
        survey.troubles.extend(object.is_terminating().then(|| deletion(history, object)));
    }
    let claims =
        listed.of("PersistentVolumeClaim").map(|claim| (claim.title(), claim.text("/status/phase").to_owned()));
    survey.unbound_claims = claims.filter(|(_, phase)| phase != "Bound").collect();
    Ok(survey)
}

async fn list_all(api: &Api, version: &str, kind: &str) -> Reply<Vec<Value>> {
    let listed = api.try_get(&Resource::built_in(version, kind).path(None)).await?;
    let mut items = list(&listed["items"]).to_vec();
    // The items of a list do not say what they are.
    items.iter_mut().for_each(|item| item["kind"] = kind.into());
    Ok(items)
}

fn trouble(object: &Value, what: &str, is_underway: bool) -> Trouble {
    let (kind, title) = (object.text("/kind"), object.title());
    let (names, suspect) = (Trouble::names_of(kind, &title), Some(Suspect::object(object)));
    Trouble { what: format!("the {kind} {title} {what}"), names, suspect, is_underway }
}

fn deletion(history: &History, object: &Value) -> Trouble {
    let deleted = object.text("/metadata/deletionTimestamp").parse::<jiff::Timestamp>().unwrap_or_default();
    let seconds = jiff::Timestamp::now().duration_since(deleted).as_secs_f64();
    trouble(object, &Trouble::of_deletion(object), seconds < Trouble::PATIENCE * history.time_scale.0)
}

/// Its condition may be half a minute old, so the API is asked too.
async fn ask_aggregated(api: &Api, history: &History, service: &Value) -> Reply<Option<Trouble>> {
    let why = if service.has_condition("Available") {
        let path = format!("/apis/{}/{}", service.text("/spec/group"), service.text("/spec/version"));
        match timeout(history.time_scale.of(TIMEOUT), api.try_get(&path)).await {
            Ok(Err(ApiError::Refused { code: 500.., message })) => message,
            Ok(Err(error @ (ApiError::Unreachable(_) | ApiError::Unauthenticated(_)))) => return Err(error),
            Ok(_) => return Ok(None),
            Err(_) => "it does not answer".to_owned(),
        }
    } else {
        service
            .condition("Available")
            .map_or("it has not been tried", |condition| condition.text("/message"))
            .to_owned()
    };
    Ok(Some(trouble(service, &format!("is not available: {}", clipped(why.trim(), 200)), false)))
}
