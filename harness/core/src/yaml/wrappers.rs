//! Types that ask the reader for more than a value, each by a newtype name that it knows.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Node, Span};

pub const SPANNED: &str = "$Spanned";
pub const WRITTEN: &str = "$Written";
pub const ONE_OR_MANY: &str = "$OneOrMany";
pub const MANIFEST: &str = "$Manifest";

/// Hands a sequence to `T`'s own reader.
struct FromSequence<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for FromSequence<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value from a scenario file")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::deserialize(de::value::SeqAccessDeserializer::new(items))
    }
}

/// A value and its span, so that validation can point at it.
#[derive(Clone, Debug, Default, JsonSchema)]
#[serde(transparent)]
pub struct Spanned<T> {
    pub value: T,
    #[serde(skip)]
    pub span: Span,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> From<T> for Spanned<T> {
    fn from(value: T) -> Self {
        Self { value, span: Span::default() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let (start, end, value) = reader.deserialize_newtype_struct(SPANNED, FromSequence(PhantomData))?;
        Ok(Self { value, span: Span { start, end } })
    }
}

/// A list whose brackets may be left out around a single item.
#[derive(Clone, Debug)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        reader.deserialize_newtype_struct(ONE_OR_MANY, FromSequence(PhantomData)).map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [item, {"type": "array", "items": item}]})
    }
}

/// Kubernetes data written inline, read as kubectl would read it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "$Manifest")]
#[schemars(rename = "Manifest")]
pub struct Manifest(pub Value);

/// A value and the text that was typed for it, on one line, for telling the user what was expected.
#[derive(Clone, Debug, JsonSchema)]
#[serde(transparent)]
pub struct Written<T> {
    pub value: T,
    #[serde(skip)]
    pub text: String,
    /// What was typed, if that may still hold a reference, so that it can be read again.
    #[serde(skip)]
    pub template: Option<Node>,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Written<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let (text, value, typed): (_, _, Option<Value>) =
            reader.deserialize_newtype_struct(WRITTEN, FromSequence(PhantomData))?;
        Ok(Self { value, text, template: typed.as_ref().map(Node::of_json) })
    }
}
