//! Whether each webhook that fails closed answers. One that does not blocks every request that it applies to.
//!
//! A dry run that the webhook applies to shows all that a real request would, such as a certificate that is not trusted.
//! There is not always an object to try one on, so the webhook's Service is also knocked at through the API's proxy.
//!
//! An external cluster gets neither, since both reach beyond hopcheck's namespace. There, a pod must be ready to answer.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::clipped;
use hopcheck_core::check::WEBHOOK_PREFIX;
use hopcheck_core::history::{KindName, Suspect, Trouble, kinds};
use hopcheck_core::values::Selector;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::survey::Listed;
use crate::api::{Api, ApiError, MERGE_PATCH, Reply, Resource};
use crate::live::History;

/// By its field manager, the server of a `webhook` step knows not to count such a call.
const DRY_RUN: &str = "dryRun=All&fieldManager=hopcheck-checkup";
/// Dry runs cost a webhook real work, so those that went well are repeated only this often.
const DRY_RUN_PAUSE: Duration = Duration::from_secs(5);
/// How much longer than the webhook's own timeout its trial may take.
const MARGIN: Duration = Duration::from_secs(5);
/// How many objects of a kind are searched for one that the webhook applies to.
const CANDIDATES: usize = 50;

#[derive(Default)]
pub struct Trials {
    /// When the dry runs last all went well, and the versions of the configurations then.
    passed: Option<(Instant, Vec<u64>)>,
}

impl Trials {
    pub async fn look(&mut self, api: &Api, history: &History, listed: &Listed) -> Reply<Vec<Trouble>> {
        let versions: Vec<_> = listed.webhook_configurations().map(Object::version).collect();
        let with_dry_runs =
            self.passed.as_ref().is_none_or(|(at, then)| at.elapsed() >= DRY_RUN_PAUSE || *then != versions);
        let all = listed.webhook_configurations().flat_map(|configuration| {
            list(&configuration["webhooks"]).iter().map(move |spec| Webhook { api, listed, configuration, spec })
        });
        let tried = all.filter(Webhook::can_block).map(|webhook| webhook.trouble(history, with_dry_runs));
        let troubles: Vec<_> = try_join_all(tried).await?.into_iter().flatten().collect();
        if with_dry_runs || !troubles.is_empty() {
            self.passed = troubles.is_empty().then(|| (Instant::now(), versions));
        }
        Ok(troubles)
    }
}

/// The names by which `except` may mean any webhook of this configuration.
pub fn all_names(configuration: &Value) -> impl Iterator<Item = String> {
    list(&configuration["webhooks"]).iter().flat_map(|spec| names(configuration, spec))
}

/// The webhook's own name, that of its configuration, and that of the `webhook` step that made it.
fn names(configuration: &Value, spec: &Value) -> Vec<String> {
    let of_step = configuration.name().strip_prefix(WEBHOOK_PREFIX);
    [spec.text("/name"), configuration.name()]
        .into_iter()
        .chain(of_step)
        .map(|name| format!("webhook/{name}"))
        .collect()
}

struct Webhook<'a> {
    api: &'a Api,
    listed: &'a Listed,
    configuration: &'a Value,
    spec: &'a Value,
}

impl Webhook<'_> {
    fn name(&self) -> &str {
        self.spec.text("/name")
    }

    fn can_block(&self) -> bool {
        // A `webhook` step adds a second one, which applies only to its own proof.
        let is_of_proof = self.configuration.name().starts_with(WEBHOOK_PREFIX) && self.name().starts_with("probe.");
        self.spec["failurePolicy"] == "Fail" && !list(&self.spec["rules"]).is_empty() && !is_of_proof
    }

    async fn trouble(self, history: &History, with_dry_run: bool) -> Reply<Option<Trouble>> {
        let limit = Duration::from_secs(self.spec.number("/timeoutSeconds")) + history.time_scale.of(MARGIN);
        let mut why =
            timeout(limit, self.knock(history)).await.unwrap_or_else(|_| Ok(Some("its Service is silent".into())))?;
        if why.is_none() && with_dry_run && history.read(|state| state.external.is_none()) {
            // The API gives up on this webhook in time, so a longer wait is for some other one.
            why = timeout(limit, self.dry_run()).await.unwrap_or(Ok(None))?;
        }
        Ok(why.map(|why| Trouble {
            what: format!("the webhook {} fails closed and does not answer: {}", self.name(), clipped(&why, 400)),
            names: names(self.configuration, self.spec),
            suspect: Some(Suspect::Webhook(self.name().to_owned())),
            is_underway: false,
        }))
    }

    /// Why nothing answers behind the webhook's Service, if so. Any reply will do, since this is no admission request.
    async fn knock(&self, history: &History) -> Reply<Option<String>> {
        let reference = &self.spec["clientConfig"]["service"];
        if !reference.is_object() || history.read(|state| state.is_forbidden(kinds::SERVICE)) {
            return Ok(None);
        }
        let (namespace, name, port) =
            (reference.text("/namespace"), reference.text("/name"), reference.number("/port"));
        let is_meant = |service: &&Value| (service.namespace(), service.name()) == (namespace, name);
        let Some(service) = self.listed.of("Service").find(is_meant) else {
            return Ok(Some(format!("there is no Service {namespace}/{name}")));
        };
        // The proxy leads only to pods.
        if !service["spec"]["selector"].is_object() {
            return Ok(None);
        }
        if history.read(|state| state.external.is_some()) {
            let selector = Selector::from_api(&json!({"matchLabels": service["spec"]["selector"]}));
            let serves = |pod: &Value| {
                let is_selected = selector.as_ref().is_some_and(|selector| selector.matches(pod.labels()));
                pod.namespace() == namespace && is_selected && pod.has_condition("Ready")
            };
            let is_served = history.read(|state| state.objects(kinds::POD).any(serves));
            return Ok((!is_served).then(|| format!("no pod of the Service {namespace}/{name} is ready")));
        }
        let path = format!("/api/v1/namespaces/{namespace}/services/https:{name}:{port}/proxy/");
        let is_of_proxy = |message: &String| {
            let signs = ["no endpoints available", "no service port", "error trying to reach service"];
            // A server that asks for the API's certificate, which the proxy does not show, has answered.
            signs.iter().any(|sign| message.contains(sign)) && !message.contains("remote error: tls")
        };
        Ok(refusal(self.api.try_get(&path).await)?.filter(is_of_proxy))
    }

    /// Why the API could not call the webhook for a request that it applies to, if there is one and it could not.
    async fn dry_run(&self) -> Reply<Option<String>> {
        for rule in list(&self.spec["rules"]) {
            let covers = |operation| list(&rule["operations"]).iter().any(|own| own == operation || own == "*");
            if !covers("UPDATE") && !covers("CREATE") {
                continue;
            }
            let Some((resource, mut object)) = self.sample(rule).await? else { continue };
            let reply = if covers("UPDATE") {
                self.api.patch(&format!("{}?{DRY_RUN}", resource.path_of(&object)), MERGE_PATCH, &json!({})).await
            } else {
                // That it exists already is found only after admission.
                let path = format!("{}?{DRY_RUN}", resource.path(Some(object.namespace())));
                object["metadata"] = json!({"name": object.name(), "labels": object.labels()});
                (object["apiVersion"], object["kind"]) = (resource.api_version.into(), resource.kind.into());
                self.api.try_post(&path, &object).await
            };
            let sign = format!("failed calling webhook \"{}\"", self.name());
            return Ok(refusal(reply)?.filter(|message| message.contains(&sign)));
        }
        Ok(None)
    }

    /// An object that this rule and the webhook's selectors apply to.
    async fn sample(&self, rule: &Value) -> Reply<Option<(Resource, Value)>> {
        let group = rule.text("/apiGroups/0");
        for plural in list(&rule["resources"]).iter().filter_map(Value::as_str) {
            let kind = match (plural, group) {
                ("*" | "*/*", "" | "*") => "configmaps".to_owned(),
                _ if plural.contains(['*', '/']) => continue,
                (_, "" | "*") => plural.to_owned(),
                _ => format!("{plural}.{group}"),
            };
            let Ok(Some(resource)) = self.api.resolve(&KindName::new(&kind, None)).await else { continue };
            let listed = match self.api.try_get(&format!("{}?limit={CANDIDATES}", resource.path(None))).await {
                Err(ApiError::Refused { .. }) => continue,
                listed => listed?,
            };
            if let Some(object) = list(&listed["items"]).iter().find(|object| self.selects(&resource, object)) {
                return Ok(Some((resource, object.clone())));
            }
        }
        Ok(None)
    }

    fn selects(&self, resource: &Resource, object: &Value) -> bool {
        let matches = |key: &str, object: &Value| {
            Selector::from_api(&self.spec[key]).is_none_or(|selector| selector.matches(object.labels()))
        };
        let namespace = if resource.kind == "Namespace" { object.name() } else { object.namespace() };
        let namespace = self.listed.of("Namespace").find(|listed| listed.name() == namespace);
        !object.is_terminating()
            && matches("objectSelector", object)
            && namespace.is_none_or(|namespace| matches("namespaceSelector", namespace))
    }
}

/// The words with which the API refused a request, if it did.
fn refusal(reply: Reply) -> Reply<Option<String>> {
    match reply {
        Err(ApiError::Refused { message, .. }) => Ok(Some(message)),
        reply => reply.map(|_| None),
    }
}
