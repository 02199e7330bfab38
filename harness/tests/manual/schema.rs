//! The keys of a scenario, as `hopcheck schema` describes them.

use std::process::Command;

use indexmap::IndexMap;
use serde_json::Value;

pub const SCENARIO: &str = "Scenario";
pub const STEP: &str = "StepKeys";
pub const CHECK: &str = "Check";

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A value with no keys of its own, by the name that the manual has for it.
    Plain(String),
    OneOf(Vec<String>),
    /// The map of this name in [`Schema::maps`].
    Keys(String),
    List(Box<Type>),
    /// A list whose brackets may be left out around a single item.
    OneOrMany(Box<Type>),
    /// A map whose keys the user chooses.
    MapOf(Box<Type>),
    OrPath(Box<Type>),
}

#[derive(Clone, PartialEq)]
pub struct Key {
    pub name: String,
    pub kind: Type,
    pub description: String,
    pub default: Option<String>,
    pub is_required: bool,
}

#[derive(Default)]
pub struct Map {
    pub keys: Vec<Key>,
    /// The key whose value may stand in place of the whole map.
    pub shorthand: Option<String>,
}

pub struct Schema {
    /// The JSON Schema itself.
    pub json: Value,
    pub maps: IndexMap<String, Map>,
}

impl Schema {
    pub fn of_program() -> Self {
        let printed = Command::new(env!("CARGO_BIN_EXE_hopcheck")).arg("schema").output().unwrap();
        let root: Value = serde_json::from_slice(&printed.stdout).unwrap();
        let mut reader = Reader { root: &root, maps: IndexMap::new() };
        reader.read_map(SCENARIO, None, &[&root]);
        Self { maps: reader.maps, json: root }
    }

    /// The keys of a step that are verbs. They come before all its other keys.
    pub fn verbs(&self) -> &[Key] {
        let keys = &self.maps[STEP].keys;
        &keys[..keys.iter().position(|key| key.name == "name").unwrap()]
    }

    pub fn checks(&self) -> &[Key] {
        &self.maps[CHECK].keys
    }

    /// Every key, after the name of its map.
    pub fn keys(&self) -> impl Iterator<Item = (&str, &Key)> {
        self.maps.iter().flat_map(|(name, map)| map.keys.iter().map(move |key| (name.as_str(), key)))
    }

    /// The keys that an example uses. An example is a list of steps, or some of a scenario's keys.
    pub fn keys_in(&self, example: &Value) -> Vec<&Key> {
        let whole = match example.is_array() {
            true => Type::List(Box::new(Type::Keys(STEP.into()))),
            false => Type::Keys(SCENARIO.into()),
        };
        self.keys_of(example, &whole)
    }

    fn keys_of(&self, value: &Value, kind: &Type) -> Vec<&Key> {
        match (kind, value) {
            (Type::List(item) | Type::OneOrMany(item), Value::Array(items)) => {
                items.iter().flat_map(|value| self.keys_of(value, item)).collect()
            }
            (Type::OneOrMany(inner) | Type::OrPath(inner), _) => self.keys_of(value, inner),
            (Type::MapOf(item), Value::Object(entries)) => {
                entries.values().flat_map(|value| self.keys_of(value, item)).collect()
            }
            (Type::Keys(name), _) => {
                let map = &self.maps[name];
                let given = map.keys.iter().filter_map(|key| match value {
                    Value::Object(entries) => Some((key, entries.get(&key.name)?)),
                    // A check with no keys is written as one word.
                    _ if name == CHECK => (*value == *key.name).then_some((key, &Value::Null)),
                    _ => (map.shorthand.as_ref() == Some(&key.name)).then_some((key, value)),
                });
                given.flat_map(|(key, value)| [vec![key], self.keys_of(value, &key.kind)].concat()).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Turns JSON Schema into maps of keys.
struct Reader<'a> {
    root: &'a Value,
    maps: IndexMap<String, Map>,
}

impl<'a> Reader<'a> {
    /// A struct is one object. An enum such as the checks is an object for each of its variants.
    fn read_map(&mut self, name: &str, shorthand: Option<&str>, objects: &[&'a Value]) {
        if self.maps.contains_key(name) {
            return;
        }
        // A step holds steps, so the map must be known before its keys are read.
        self.maps.insert(name.to_owned(), Map::default());
        let mut keys = Vec::new();
        for object in objects {
            for (key, property) in object["properties"].as_object().into_iter().flatten() {
                // The second choice of every key is a reference such as `$(vars.NAME)`.
                let own = &property["anyOf"][0];
                let comment = if name == CHECK { &object["description"] } else { &property["description"] };
                let comment = comment.as_str().unwrap_or_default().replace('\n', " ");
                let (description, told) = comment.split_once(" Default: ").unwrap_or((&comment, ""));
                keys.push(Key {
                    name: key.clone(),
                    kind: self.type_of(own),
                    description: description.to_owned(),
                    default: default_of(own).or(told.strip_suffix('.').map(String::from)),
                    is_required: items(&object["required"]).iter().any(|required| required == key),
                });
            }
        }
        self.maps[name] = Map { keys, shorthand: shorthand.map(String::from) };
    }

    fn type_of(&mut self, schema: &'a Value) -> Type {
        if let Some(title) = schema["title"].as_str() {
            return Type::Plain(title.to_lowercase());
        }
        if let Some(reference) = schema["$ref"].as_str() {
            return self.type_named(&reference.trim_start_matches("#/$defs/").replace("%7C", "|"));
        }
        let choices: Vec<_> = items(&schema["anyOf"]).iter().filter(|choice| choice["type"] != "null").collect();
        match choices[..] {
            [] => {}
            [only] => return self.type_of(only),
            [one, many] if many["type"] == "array" => return Type::OneOrMany(Box::new(self.type_of(one))),
            [value, _path] => return Type::OrPath(Box::new(self.type_of(value))),
            _ => panic!("the manual has no words for the type {schema}"),
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("array") => Type::List(Box::new(self.type_of(&schema["items"]))),
            Some("object") if schema["additionalProperties"].is_object() => {
                Type::MapOf(Box::new(self.type_of(&schema["additionalProperties"])))
            }
            Some("object") => Type::Plain("map".into()),
            Some("string") => Type::Plain("text".into()),
            Some("integer") => Type::Plain("number".into()),
            Some("boolean") => Type::Plain("boolean".into()),
            _ => Type::Plain("any value".into()),
        }
    }

    fn type_named(&mut self, full_name: &str) -> Type {
        let (name, shorthand) = full_name.split_once('|').map_or((full_name, None), |(name, key)| (name, Some(key)));
        let definition = &self.root["$defs"][full_name];
        let definition = if shorthand.is_some() { &definition["anyOf"][0] } else { definition };
        // These wrappers only remember where a value was typed.
        if name.starts_with("Spanned") || name == "Written" {
            return self.type_of(definition);
        }
        if name == "Unwanted" {
            return self.type_named("Pattern|text");
        }
        let forms: Vec<_> = [definition].into_iter().chain(items(&definition["oneOf"])).collect();
        if forms.iter().any(|form| form["type"] == "object") {
            self.read_map(name, shorthand, &forms);
            return Type::Keys(name.to_owned());
        }
        let words = forms.iter().flat_map(|form| items(&form["enum"]).iter().chain(form.get("const")));
        let words: Vec<_> = words.map(|word| word.as_str().unwrap().to_owned()).collect();
        if words.is_empty() { Type::Plain(in_words(name)) } else { Type::OneOf(words) }
    }
}

/// The default that serde supplies, unless that is nothing.
fn default_of(schema: &Value) -> Option<String> {
    match &schema["default"] {
        Value::String(word) => Some(format!("`{word}`")),
        value @ (Value::Bool(_) | Value::Number(_)) => Some(format!("`{value}`")),
        _ => None,
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// What the manual calls a type: `FieldPath` is a field path.
pub fn in_words(name: &str) -> String {
    let words = match name {
        "Absent" => "`true` or pattern",
        "Allowed" => "denial",
        "CertManager" => "cert-manager",
        "Cis" => "CIS settings",
        "ClusterSpec" => "cluster",
        "Expected" => "expected value",
        "FieldPath" => "field path",
        "Manifest" => "YAML",
        "NodeSpec" => "node setting",
        "RegistryConfig" => "registry setting",
        "RegistryTls" => "TLS settings",
        STEP => "step",
        "UrlPath" => "text",
        _ => return name.to_lowercase(),
    };
    words.to_owned()
}
