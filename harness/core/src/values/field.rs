//! A field of an object, and what it should hold.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::Pattern;
use crate::yaml::plain;

/// A dotted path such as `spec.replicas`. Brackets hold JSONPath: `[0]`, `[*]`, `['a.b']`, `[?@.name=='x']`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct FieldPath {
    pub written: String,
    path: JsonPath,
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        // JSONPath wants brackets around names with a `-` or `/`, which Kubernetes is full of.
        let mut query = String::from("$");
        let mut name = String::new();
        let mut depth = 0;
        for c in written.trim_start_matches('$').chars().chain(['.']) {
            if depth == 0 && matches!(c, '.' | '[') && !name.is_empty() {
                query += &format!("[{}]", Value::from(std::mem::take(&mut name)));
            }
            match c {
                '[' => depth += 1,
                ']' => depth -= 1,
                _ if depth != 0 => {}
                '.' => continue,
                _ => {
                    name.push(c);
                    continue;
                }
            }
            query.push(c);
        }
        match JsonPath::parse(&query) {
            Ok(path) if query != "$" => Ok(Self { written, path }),
            _ => Err(format!(
                "`{written}` is not a field path; write it like spec.containers[0].image or metadata.labels['a.b/c']"
            )),
        }
    }
}

impl FieldPath {
    pub fn find<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        self.path.query(object).all()
    }
}

impl PartialEq for FieldPath {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Eq for FieldPath {}

impl std::hash::Hash for FieldPath {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.written.hash(hasher);
    }
}

/// The exact value, null for none, or one of `{contains}`, `{regex}`, `{min, max}` and `{exists}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "Value")]
pub enum Expected {
    Exists(bool),
    Matches(Pattern),
    Between(f64, f64),
    Equals(Value),
}

impl TryFrom<Value> for Expected {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let keys: Vec<_> = value.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect();
        let bound = |key: &str, open: f64| match &value[key] {
            Value::Null => Ok(open),
            given => plain(given).parse().map_err(|_| format!("`{key}` is {given}; give a number")),
        };
        Ok(match keys.as_slice() {
            _ if value.is_null() => Self::Exists(false),
            ["exists"] => {
                Self::Exists(value["exists"].as_bool().ok_or("`exists` is not a boolean; write true or false")?)
            }
            ["contains"] => Self::Matches(Pattern::text(plain(&value["contains"]))?),
            ["regex"] => Self::Matches(Pattern::regex(plain(&value["regex"]))?),
            ["min" | "max"] | ["min", "max"] | ["max", "min"] => {
                Self::Between(bound("min", f64::MIN)?, bound("max", f64::MAX)?)
            }
            _ => Self::Equals(value),
        })
    }
}

impl Expected {
    /// Whether what a path found is as expected. If it found several values, all of them must be.
    pub fn holds(&self, found: &[&Value]) -> bool {
        let each = |test: &dyn Fn(&Value) -> bool| !found.is_empty() && found.iter().all(|value| test(value));
        match self {
            Self::Exists(exists) => found.iter().any(|value| !value.is_null()) == *exists,
            Self::Matches(pattern) => each(&|value| pattern.matches(&plain(value))),
            Self::Between(min, max) => {
                each(&|value| plain(value).parse().is_ok_and(|n: f64| (*min..=*max).contains(&n)))
            }
            // Compared as text, so that `3` also finds the "3" of a ConfigMap and `True` a condition's "True".
            Self::Equals(Value::Bool(flag)) => each(&|value| plain(value).eq_ignore_ascii_case(&flag.to_string())),
            Self::Equals(wanted) => each(&|value| value == wanted || plain(value) == plain(wanted)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn fields_are_found_and_judged() {
        let object = json!({
            "data": {"my-key": "3", "a.b": "x"},
            "conditions": [{"type": "A", "status": "True"}, {"type": "B", "status": "False"}],
        });
        for (path, expected, holds) in [
            ("data.my-key", json!(3), true),
            (".data['a.b']", json!("x"), true),
            ("data.my-key", json!({"min": 4}), false),
            ("conditions[?@.type=='A'].status", json!(true), true),
            ("conditions[*].status", json!("True"), false),
            ("conditions[1].status", json!({"contains": "als"}), true),
            ("data.missing", json!(null), true),
            ("data.missing", json!({"regex": ".*"}), false),
            ("data", json!({"exists": false}), false),
        ] {
            let found = FieldPath::try_from(path.to_owned()).unwrap().find(&object);
            assert_eq!(Expected::try_from(expected).unwrap().holds(&found), holds, "{path}");
        }
        assert!(FieldPath::try_from("a[0".to_owned()).is_err());
    }
}
