//! The fields that a kind can have, taken from the cluster's own OpenAPI document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::object::{Object, list};
use crate::values::Segment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// Text, a number or a boolean.
    Scalar,
    /// The schema allows anything here.
    Any,
    List(Box<Shape>),
    /// Keys that the user chooses, as in labels.
    Map(Box<Shape>),
    Fields(BTreeMap<String, Shape>),
}

impl Shape {
    /// The shape of one kind in an OpenAPI 2 document, if that describes it.
    pub fn of_kind(document: &Value, api_version: &str, kind: &str) -> Option<Self> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let is_the_kind = |definition: &&Value| {
            let mut named = list(&definition["x-kubernetes-group-version-kind"]).iter();
            named.any(|named| named["group"] == group && named["version"] == version && named["kind"] == kind)
        };
        let definition = document["definitions"].as_object()?.values().find(is_the_kind)?;
        Some(Self::of(definition, &document["definitions"], &[]))
    }

    /// `within` holds the definitions that lead here, since some contain themselves.
    fn of(schema: &Value, definitions: &Value, within: &[&str]) -> Self {
        let inner = |schema| Self::of(schema, definitions, within);
        if let Some(name) = schema.text("/$ref").strip_prefix("#/definitions/") {
            if within.contains(&name) {
                return Self::Any;
            }
            return Self::of(&definitions[name], definitions, &[within, &[name]].concat());
        }
        match (schema.text("/type"), schema["properties"].as_object()) {
            _ if schema["x-kubernetes-preserve-unknown-fields"] == true => Self::Any,
            (_, Some(fields)) => {
                Self::Fields(fields.iter().map(|(name, field)| (name.clone(), inner(field))).collect())
            }
            ("array", _) => Self::List(inner(&schema["items"]).into()),
            ("object", _) if schema["additionalProperties"].is_object() => {
                Self::Map(inner(&schema["additionalProperties"]).into())
            }
            ("object" | "", _) => Self::Any,
            _ => Self::Scalar,
        }
    }

    /// Whether an object of this shape could have something at this path.
    pub fn allows(&self, path: &[Segment]) -> bool {
        let Some((first, rest)) = path.split_first() else { return true };
        match (self, first) {
            (Self::Any, _) => true,
            (Self::Scalar, _) | (Self::List(_), Segment::Name(_)) => false,
            (Self::List(element) | Self::Map(element), _) => element.allows(rest),
            (Self::Fields(fields), Segment::Name(name)) => fields.get(name).is_some_and(|field| field.allows(rest)),
            (Self::Fields(fields), _) => fields.values().any(|field| field.allows(rest)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::values::FieldPath;

    #[test]
    fn a_path_is_allowed_only_if_the_schema_has_each_of_its_names() {
        let text = json!({"type": "string"});
        let document = json!({"definitions": {
            "Tree": {
                "x-kubernetes-group-version-kind": [{"group": "example.test", "version": "v1", "kind": "Tree"}],
                "properties": {
                    "labels": {"type": "object", "additionalProperties": text},
                    "branches": {"type": "array", "items": {"$ref": "#/definitions/Branch"}},
                    "extra": {"type": "object", "properties": {}, "x-kubernetes-preserve-unknown-fields": true},
                },
            },
            "Branch": {"properties": {"name": text, "fork": {"$ref": "#/definitions/Branch"}}},
        }});
        assert_eq!(Shape::of_kind(&document, "example.test/v2", "Tree"), None);
        let shape = Shape::of_kind(&document, "example.test/v1", "Tree").unwrap();
        let allows = |path: &str| shape.allows(&FieldPath::try_from(path.to_owned()).unwrap().segments);
        for path in ["labels['a.b/c']", "branches[*].name", "branches[?@.name=='x'].fork.fork.name", "extra.a.b"] {
            assert!(allows(path), "{path}");
        }
        for path in ["lables", "['lables']", "labels.a.b", "branches.name", "branches[0].nmae", "branches[*].name.x"] {
            assert!(!allows(path), "{path}");
        }
    }
}
