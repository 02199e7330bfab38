//! A field of an object, and what it should hold.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::Pattern;
use crate::yaml::plain;

/// The parser of JSONPath recurses at each bracket, and tries each level of a filter several times.
const MAX_NESTING: usize = 8;
const MAX_LENGTH: usize = 2000;

/// A dotted path such as `spec.replicas`. Brackets hold JSONPath: `[0]`, `[*]`, `['a.b']`, `[?@.name=='x']`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct FieldPath {
    pub written: String,
    pub segments: Vec<Segment>,
    path: JsonPath,
    /// For each segment that chooses among elements: the path to those elements, and the rest of the path from each.
    forks: Vec<(JsonPath, JsonPath)>,
}

/// One step of a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Name(String),
    /// `[*]`.
    Wildcard,
    /// An index, a slice or a filter.
    Some,
}

impl Segment {
    /// `bracketed` is one segment of JSONPath.
    fn of(bracketed: &str) -> Self {
        let inner = bracketed[1..bracketed.len() - 1].trim();
        let unquoted = ['\'', '"']
            .into_iter()
            .find_map(|quote| inner.strip_prefix(quote)?.strip_suffix(quote).filter(|name| !name.contains(quote)));
        match unquoted {
            Some(name) => Self::Name(name.to_owned()),
            None if inner == "*" => Self::Wildcard,
            None => Self::Some,
        }
    }
}

/// The segments of a path, each in brackets. JSONPath wants those around names with a `-` or `/`, which Kubernetes is
/// full of.
fn bracketed_segments(written: &str) -> Option<Vec<String>> {
    let mut segments = Vec::new();
    let mut current = String::new();
    let mut depth = 0;
    for c in written.trim_start_matches('$').chars().chain(['.']) {
        if depth == 0 && matches!(c, '.' | '[') && !current.is_empty() {
            segments.push(format!("[{}]", Value::from(std::mem::take(&mut current))));
        }
        match c {
            '[' => depth += 1,
            ']' if depth == 0 => return None,
            ']' => depth -= 1,
            '.' if depth == 0 => continue,
            _ => {}
        }
        current.push(c);
        if c == ']' && depth == 0 {
            segments.push(std::mem::take(&mut current));
        }
    }
    (depth == 0 && !segments.is_empty()).then_some(segments)
}

/// How deep the brackets of a path go, outside of quotes.
fn nesting(written: &str) -> usize {
    static QUOTED_OR_BRACKET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\[\]()]"#).expect("a valid pattern"));
    let (mut depth, mut deepest) = (0_usize, 0);
    for found in QUOTED_OR_BRACKET.find_iter(&bracketed_segments(written).unwrap_or_default().concat()) {
        match found.as_str() {
            "[" | "(" => depth += 1,
            "]" | ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        if written.len() > MAX_LENGTH {
            return Err(format!("this field path is longer than {MAX_LENGTH} bytes; use a shorter one"));
        }
        if nesting(&written) > MAX_NESTING {
            return Err(format!("the brackets of this field path go over {MAX_NESTING} deep; use a simpler filter"));
        }
        Self::parse(&written).ok_or_else(|| {
            format!(
                "`{written}` is not a field path; write it like spec.containers[0].image or metadata.labels['a.b/c']"
            )
        })
    }
}

impl FieldPath {
    fn parse(written: &str) -> Option<Self> {
        let bracketed = bracketed_segments(written)?;
        let compile = |part: &[String]| JsonPath::parse(&format!("${}", part.concat())).ok();
        let segments: Vec<_> = bracketed.iter().map(|segment| Segment::of(segment)).collect();
        // An element that lacks the list of a later wildcard has no elements there that could be wrong.
        let last_wildcard = segments.iter().rposition(|segment| *segment == Segment::Wildcard).unwrap_or(0);
        let forks = (last_wildcard..segments.len())
            .filter(|index| !matches!(segments[*index], Segment::Name(_)))
            .map(|index| Some((compile(&bracketed[..=index])?, compile(&bracketed[index + 1..])?)))
            .collect::<Option<_>>()?;
        Some(Self { written: written.to_owned(), path: compile(&bracketed)?, segments, forks })
    }

    pub fn find<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        self.path.query(object).all()
    }

    /// Whether some element that the path goes through lacks the rest of it.
    pub fn skips_an_element(&self, object: &Value) -> bool {
        let skips = |(elements, rest): &(JsonPath, JsonPath)| {
            elements.query(object).iter().any(|element| rest.query(element).iter().all(|value| value.is_null()))
        };
        self.forks.iter().any(skips)
    }

    /// The paths of the fields that its filters choose by.
    pub fn filtered_by(&self) -> Vec<Self> {
        static OF_ELEMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*"|@((?:\.\w+)+)"#).expect("a valid pattern"));
        let bracketed = bracketed_segments(&self.written).unwrap_or_default();
        let paths = bracketed.iter().enumerate().flat_map(|(index, segment)| {
            let elements = format!("{}[*]", bracketed[..index].concat());
            OF_ELEMENT
                .captures_iter(segment)
                .filter_map(move |found| Some(format!("{elements}{}", found.get(1)?.as_str())))
        });
        paths.filter_map(|path| Self::parse(&path)).collect()
    }

    pub fn starts_with(&self, name: &str) -> bool {
        matches!(self.segments.first(), Some(Segment::Name(first)) if first == name)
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
    /// The operator that this map was likely meant to be, such as `contains` for `{contain: x}`.
    pub fn misspelt_operator(&self) -> Option<&'static str> {
        let Self::Equals(Value::Object(keys)) = self else { return None };
        let operators = ["contains", "regex", "min", "max", "exists"];
        let near =
            |key: &String| operators.into_iter().find(|operator| strsim::damerau_levenshtein(key, operator) <= 1);
        keys.keys().map(near).collect::<Option<Vec<_>>>()?.pop()
    }

    /// Whether the object is as expected at this path. If that goes through several elements, each of them must be.
    pub fn holds(&self, path: &FieldPath, object: &Value) -> bool {
        let found = path.find(object);
        let each = |test: &dyn Fn(&Value) -> bool| {
            !found.is_empty() && !path.skips_an_element(object) && found.iter().all(|value| test(value))
        };
        match self {
            Self::Exists(false) => found.iter().all(|value| value.is_null()),
            Self::Exists(true) => each(&|value| !value.is_null()),
            Self::Matches(pattern) => each(&|value| pattern.matches(&plain(value))),
            Self::Between(min, max) => {
                each(&|value| plain(value).parse().is_ok_and(|n: f64| (*min..=*max).contains(&n)))
            }
            // Compared as text, so that `3` also finds the "3" of a ConfigMap and `True` a condition's "True".
            Self::Equals(Value::Bool(flag)) => each(&|value| plain(value).eq_ignore_ascii_case(&flag.to_string())),
            Self::Equals(Value::Number(wanted)) if wanted.is_f64() => {
                each(&|value| value.as_f64() == wanted.as_f64() || plain(value) == wanted.to_string())
            }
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
            "containers": [{"name": "a", "user": 1, "ports": [{"protocol": "TCP"}]}, {"name": "b"}],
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
            ("containers[0].user", json!(1.0), true),
            ("containers[0].user", json!(1.5), false),
            ("containers[*].name", json!({"exists": true}), true),
            ("containers[*].user", json!(1), false),
            ("containers[*].user", json!({"exists": true}), false),
            ("containers[*].user", json!(null), false),
            ("containers[0:2].user", json!(1), false),
            ("containers[?@.name!='c'].user", json!(1), false),
            ("containers[?@.name=='a'].user", json!(1), true),
            ("containers[*].ports[*].protocol", json!("TCP"), true),
        ] {
            let parsed = FieldPath::try_from(path.to_owned()).unwrap();
            assert_eq!(Expected::try_from(expected).unwrap().holds(&parsed, &object), holds, "{path}");
        }
        for path in ["a[0", "a]", "", "a[?]"] {
            assert!(FieldPath::try_from(path.to_owned()).is_err(), "{path}");
        }
    }
}
