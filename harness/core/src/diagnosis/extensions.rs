//! Follows what the API server calls to the Service that should answer: webhooks, conversions and aggregated APIs.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{Walk, subject, told};
use crate::base::object::{Object, list};

impl<'a> Walk<'a> {
    pub(super) fn webhook(&self, name: &str) -> Option<Chain<'a>> {
        let kinds = ["mutatingwebhookconfiguration", "validatingwebhookconfiguration"];
        let (configuration, webhook) =
            kinds.into_iter().flat_map(|kind| self.known(kind)).find_map(|configuration| {
                Some((configuration, list(&configuration["webhooks"]).iter().find(|webhook| webhook["name"] == name)?))
            })?;
        let what = format!("has the webhook {name}, with failurePolicy {}", webhook.text("/failurePolicy"));
        self.called(configuration, &what, &webhook["clientConfig"])
    }

    /// `api_version` and `kind` are those of the objects that could not be converted.
    pub(super) fn conversion(&self, api_version: &str, kind: &str) -> Option<Chain<'a>> {
        let (group, _) = api_version.split_once('/')?;
        let is_meant =
            |definition: &&Value| definition["spec"]["group"] == group && definition["spec"]["names"]["kind"] == kind;
        let definition = self.known("customresourcedefinition").find(is_meant)?;
        self.called(definition, "converts by a webhook", &definition["spec"]["conversion"]["webhook"]["clientConfig"])
    }

    fn called(&self, caller: &Value, what: &str, client: &Value) -> Option<Chain<'a>> {
        let service = &client["service"];
        let place = match client["url"].as_str() {
            Some(url) => url.to_owned(),
            None => format!("the Service {}/{}", service["namespace"].as_str()?, service.text("/name")),
        };
        let bundle = if client["caBundle"].is_null() { "no caBundle" } else { "a caBundle" };
        let symptom = Chain::new(subject(caller), &format!("{what}, at {place} and with {bundle}"), None);
        Some(above(symptom, self.service_in(service)))
    }

    pub(super) fn api_service(&self, api: &Value) -> Option<Chain<'a>> {
        let available = api.condition("Available").filter(|_| !api.has_condition("Available"))?;
        let behind = self.service_in(&api["spec"]["service"]);
        Some(above(self.fact(subject(api), &told(available)).conclusive(), behind))
    }
}
