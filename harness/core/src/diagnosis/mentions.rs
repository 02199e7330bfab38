//! Follows an error, an event or a log line to the thing that it says could not be reached.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::chain::Chain;
use super::walk::Walk;
use crate::base::object::Object;
use crate::history::kinds;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static WEBHOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"failed calling webhook \\*"([^"\\]+)"#));
static CONVERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"conversion webhook for (\S+), Kind=(\w+)"));
static NO_KIND: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"no matches for kind \\*"(\w+)\\*" in version \\*"([^/"]+)/"#));
static NO_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)connection refused|can't connect|no route to host|timed out|i/o timeout|no endpoints|unreachable")
});

impl<'a> Walk<'a> {
    pub(super) fn mentioned_in(&self, text: &str) -> Option<Chain<'a>> {
        if let Some(found) = WEBHOOK.captures(text) {
            return self.webhook(&found[1]);
        }
        if let Some(found) = CONVERSION.captures(text) {
            return self.conversion(&found[1], &found[2]);
        }
        if text.contains("etcdserver: ") {
            return self.api();
        }
        self.aggregated_api_in(text).or_else(|| self.definition_in(text)).or_else(|| self.service_named_in(text))
    }

    fn aggregated_api_in(&self, text: &str) -> Option<Chain<'a>> {
        let is_named = |api: &&Value| {
            let (group, version) = (api.text("/spec/group"), api.text("/spec/version"));
            let is_refused = text.contains("unable to handle the request") && text.contains(group);
            is_refused || text.contains(&format!("{group}/{version}"))
        };
        self.known("apiservice").filter(is_named).find_map(|api| self.object(api))
    }

    /// The release that took a kind's definition away. Its name is the kind's plural and then its group.
    fn definition_in(&self, text: &str) -> Option<Chain<'a>> {
        let found = NO_KIND.captures(text)?;
        let stem = found[1].to_lowercase();
        let is_meant =
            |name: &str| name.starts_with(stem.trim_end_matches('y')) && name.ends_with(&format!(".{}", &found[2]));
        self.dropped_by_helm_if("CustomResourceDefinition", "", is_meant)
    }

    fn service_named_in(&self, text: &str) -> Option<Chain<'a>> {
        NO_ANSWER.find(text)?;
        let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).collect();
        let is_named = |service: &&Value| {
            let name = format!("{}.{}", service.name(), service.namespace());
            let is_it = |word: &&str| {
                *word == service["spec"]["clusterIP"] || *word == name || word.starts_with(&format!("{name}.svc"))
            };
            words.iter().any(is_it)
        };
        self.known(kinds::SERVICE).filter(is_named).find_map(|service| self.service(service))
    }
}
