//! The JSON Schema of scenario files, for editors and for the manual's tables of keys.
//!
//! A key's doc comment is its description. Where serde does not supply the default, the comment ends in `Default: …`.

use serde_json::{Value, json};

use super::Scenario;
use crate::yaml::SHORTHAND;

pub fn json_schema() -> Value {
    let mut schema = schemars::schema_for!(Scenario).to_value();
    let shared = [
        (
            "use",
            json!({"type": "string", "description": "A file whose list of steps is put in here, in place of a verb."}),
        ),
        ("with", json!({"type": "object", "description": "Values of vars for the steps of `use`."})),
    ];
    for (key, property) in shared {
        schema["$defs"]["StepKeys"]["properties"][key] = property;
    }
    widen(&mut schema);
    if let Some(forms) = schema["$defs"]["Check"]["oneOf"].as_array_mut() {
        forms.push(json!({"enum": crate::check::Check::KEYLESS}));
    }
    schema
}

/// Adds what the reader takes beyond the types: shorthands, references, and numbers as text.
fn widen(schema: &mut Value) {
    if let Some(items) = schema.as_array_mut() {
        items.iter_mut().for_each(widen);
    }
    let Some(keys) = schema.as_object_mut() else { return };
    keys.values_mut().for_each(widen);
    match keys.get_mut("type") {
        Some(kind) if *kind == "string" => *kind = json!(["string", "number", "boolean"]),
        Some(kind) if *kind == json!(["string", "null"]) => *kind = json!(["string", "number", "boolean", "null"]),
        _ => {}
    }
    for property in keys.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|p| p.values_mut()) {
        let description = property.get("description").cloned();
        *property =
            json!({"anyOf": [property.take(), {"type": "string", "pattern": r"\$\((matrix|vars|env|saved|nodes?)\."}]});
        if let Some(description) = description {
            property["description"] = description;
        }
    }
    for (name, definition) in keys.get_mut("$defs").and_then(Value::as_object_mut).into_iter().flatten() {
        if let Some((_, key)) = name.split_once(SHORTHAND) {
            let short = json!({"allOf": [definition["properties"][key], {"not": {"type": "object"}}]});
            *definition = json!({"anyOf": [definition.take(), short]});
        }
    }
}
