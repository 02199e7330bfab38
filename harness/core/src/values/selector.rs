//! Label selectors, judged here because checks read the history and not the API.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A label selector as kubectl takes it, such as `app=web,tier in (a,b),!canary`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Selector {
    pub written: String,
    requirements: Vec<Requirement>,
}

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    /// The values that the label may have. With `None`, any value will do.
    values: Option<Vec<String>>,
    negated: bool,
}

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let test = r"\s*(?<op>==|=|!=)\s*(?<value>[\w.-]*)|\s+(?<set>in|notin)\s*\((?<values>[\w.,\s-]+)\)";
    Regex::new(&format!(r"^\s*(?:!\s*(?<absent>[\w./-]+)|(?<key>[\w./-]+)(?:{test})?)\s*(?:,|$)"))
        .expect("a valid pattern")
});

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let mut requirements = Vec::new();
        let mut rest = written.as_str();
        while !rest.is_empty() || requirements.is_empty() {
            let parts = REQUIREMENT.captures(rest).ok_or_else(|| {
                format!("`{written}` is not a label selector; write it like 'app=web,tier!=db', in quotes")
            })?;
            let part = |name| parts.name(name).map(|found| found.as_str());
            let values = part("value").or(part("values"));
            requirements.push(Requirement {
                key: part("key").or(part("absent")).unwrap_or_default().to_owned(),
                values: values.map(|list| list.split(',').map(|value| value.trim().to_owned()).collect()),
                negated: part("absent").is_some() || part("op") == Some("!=") || part("set") == Some("notin"),
            });
            rest = &rest[parts[0].len()..];
        }
        Ok(Self { written, requirements })
    }
}

impl Selector {
    pub fn matches(&self, labels: &Value) -> bool {
        self.requirements.iter().all(|Requirement { key, values, negated }| {
            let wanted = |value: &str| values.as_ref().is_none_or(|values| values.iter().any(|v| v == value));
            labels[key].as_str().is_some_and(wanted) != *negated
        })
    }

    /// The selector that an object of the API spells out. A missing one selects nothing.
    pub fn from_api(selector: &Value) -> Option<Self> {
        use crate::base::object::{Object, list};
        let labels = selector.as_object()?.get("matchLabels").and_then(Value::as_object).into_iter().flatten();
        let labels = labels.map(|(key, value)| Requirement {
            key: key.clone(),
            values: Some(vec![crate::yaml::plain(value)]),
            negated: false,
        });
        let expressions = list(&selector["matchExpressions"]).iter().map(|expression| {
            let operator = expression.text("/operator");
            let values =
                operator.ends_with("In").then(|| list(&expression["values"]).iter().map(crate::yaml::plain).collect());
            Requirement { key: expression.text("/key").to_owned(), values, negated: operator.contains("Not") }
        });
        Some(Self { written: selector.to_string(), requirements: labels.chain(expressions).collect() })
    }

    /// The selector as objects of the API spell it.
    pub fn expressions(&self) -> Vec<Value> {
        let expression = |Requirement { key, values, negated }: &Requirement| match (values, negated) {
            (Some(values), false) => serde_json::json!({"key": key, "operator": "In", "values": values}),
            (Some(values), true) => serde_json::json!({"key": key, "operator": "NotIn", "values": values}),
            (None, false) => serde_json::json!({"key": key, "operator": "Exists"}),
            (None, true) => serde_json::json!({"key": key, "operator": "DoesNotExist"}),
        };
        self.requirements.iter().map(expression).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_mean_what_they_mean_to_kubectl() {
        let labels = serde_json::json!({"app": "web", "example.test/tier": "a"});
        for (selector, matches) in [
            ("app=web", true),
            ("app == web, example.test/tier in (a, b)", true),
            ("app,!canary,canary!=x,canary notin (x)", true),
            ("app=we", false),
            ("app=web,canary", false),
            ("app notin (web)", false),
            ("!app", false),
        ] {
            assert_eq!(Selector::try_from(selector.to_owned()).unwrap().matches(&labels), matches, "{selector}");
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for selector in ["", "app: web", "app in web", "a=b c=d", "!a=b"] {
            assert!(Selector::try_from(selector.to_owned()).is_err(), "{selector}");
        }
    }
}
