//! Reads the tree into types with serde, giving each error the span of the value that caused it.
//!
//! serde has no way to say some things that scenarios need, so types say them by three conventions.
//!
//! # A shorthand, in a struct's name
//!
//! `#[serde(rename = "Exec|run")]` says that the struct may be written as just the value of its key `run`. So
//! `exec: uptime` is read as `exec: {run: uptime}`. This applies to a scalar or a list, and never to a map or to
//! null. The whole name is also the struct's name in the JSON Schema, where `scenario::schema` finds the `|` and
//! adds the short form.
//!
//! # A fix, in an error's text
//!
//! The error of a `try_from` reaches the reader as one string. The text after its last `"; "` is cut off and shown
//! as the fix, so `"not a count; write a number"` becomes the problem `not a count` with `help: write a number`.
//! A fix therefore cannot hold `"; "`. A message that quotes the user's text should always end in a fix, or a
//! `"; "` in that text would be taken for the start of one.
//!
//! # More than a value, by a newtype's name
//!
//! The types in `wrappers` ask for a newtype with a name such as `$Spanned`. For those names the reader gives the
//! value with its span, with its text, as a list, or as kubectl would read it. They work with no other
//! deserializer, and not under `#[serde(flatten)]` or `#[serde(untagged)]`, which read a copy of the value. That is
//! why keys that several structs share are declared by macros.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::wrappers::{MANIFEST, ONE_OR_MANY, SPANNED, WRITTEN};
use super::{Content, Node, Problem, boolean};

/// A struct whose serde name is `Name|key` may be written as just the value of that key.
pub const SHORTHAND: char = '|';

/// Reads a tree into a type.
pub fn read<T: DeserializeOwned>(node: &Node) -> Result<T, Problem> {
    feed(PhantomData, node)
}

fn feed<'de, S: DeserializeSeed<'de>>(seed: S, node: &Node) -> Result<S::Value, Problem> {
    seed.deserialize(Reader(node)).map_err(|problem| problem.or_at(node.span))
}

impl de::Error for Problem {
    /// Splits a message of the form `problem; fix`, as the module's documentation describes.
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        match message.rsplit_once("; ") {
            Some((what, fix)) => Problem::new(what).fix(fix),
            None => Problem::new(message),
        }
    }

    /// serde would name the Rust type that it expected. Of a scenario's types, only one that is never 0 gets here.
    fn invalid_value(found: de::Unexpected<'_>, _: &dyn de::Expected) -> Self {
        match found {
            de::Unexpected::Unsigned(0) => Problem::new("`0` is too small").fix("write 1 or more"),
            _ => Problem::new(format!("{found} is not allowed here")).fix("`hopcheck schema` lists what is"),
        }
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Problem::unknown("key", field, known.iter().copied())
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Problem::unknown("choice", variant, known.iter().copied())
    }

    fn missing_field(field: &'static str) -> Self {
        Problem::new(format!("`{field}` is missing")).fix(format!("add `{field}:` here"))
    }
}

struct Reader<'a>(&'a Node);

impl Reader<'_> {
    fn expected(&self, what: &str) -> Problem {
        let found = match &self.0.content {
            _ if self.0.is_null() => "nothing".to_owned(),
            Content::Scalar { text, .. } => format!("`{text}`"),
            Content::List(_) => "a list".to_owned(),
            Content::Map(_) => "a map".to_owned(),
        };
        Problem::new(format!("found {found} where {what} belongs")).fix(format!("write {what}"))
    }

    fn text(&self, what: &str) -> Result<&str, Problem> {
        self.0.text().filter(|_| !self.0.is_null()).ok_or_else(|| self.expected(what))
    }
}

macro_rules! whole_numbers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
            let what = "a whole number, 0 or more";
            let number: u128 = self.text(what)?.parse().map_err(|_| self.expected(what))?;
            let too_large = |_| Problem::new(format!("`{number}` is too large")).fix(format!("write at most {}", <$type>::MAX));
            visitor.visit_u64(<$type>::try_from(number).map_err(too_large)?.into())
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.0.content {
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Map(_) => self.deserialize_map(visitor),
            Content::Scalar { .. } => self.0.as_typed().deserialize_any(visitor).map_err(de::Error::custom),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let what = "true or false";
        visitor.visit_bool(boolean(self.text(what)?).ok_or_else(|| self.expected(what))?)
    }

    whole_numbers!(deserialize_u8: u8, deserialize_u16: u16, deserialize_u32: u32, deserialize_u64: u64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(self.text("text")?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.0.content {
            Content::List(items) => visitor.visit_seq(Items(items.iter())),
            _ => Err(self.expected("a list")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if !matches!(self.0.content, Content::Map(_)) && !self.0.is_null() {
            return Err(self.expected("a map of `key: value`"));
        }
        visitor.visit_map(Entries { rest: self.0.entries().iter(), value: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let Node { span, content } = self.0;
        match name.split_once(SHORTHAND) {
            Some((_, key)) if !matches!(content, Content::Map(_)) && !self.0.is_null() => {
                let entry = [(Node::scalar(key, true, *span), self.0.clone())];
                visitor.visit_map(Entries { rest: entry.iter(), value: None })
            }
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0.entries() {
            [] => {
                let text = self.text(&format!("one of {}", choices.join(", ")))?;
                let choice = choices.iter().copied().find(|c| c.eq_ignore_ascii_case(text));
                // A choice that has keys may leave them all out.
                let entry =
                    [(Node::scalar(choice.unwrap_or(text), false, self.0.span), Node::scalar("", true, self.0.span))];
                visitor.visit_enum(de::value::MapAccessDeserializer::new(Entries { rest: entry.iter(), value: None }))
            }
            [_] => {
                let entry = Entries { rest: self.0.entries().iter(), value: None };
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entry))
            }
            [_, (second, _), ..] => Err(Problem::at(second.span, "this item already has its one key")
                .fix("indent this key under the first, or start a new item with `-`")),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Problem> {
        let span = self.0.span;
        match name {
            SPANNED => {
                let number = |n: usize| Node::scalar(n.to_string(), true, span);
                visitor.visit_seq(Items([number(span.start), number(span.end), self.0.clone()].iter()))
            }
            WRITTEN => {
                let text = self.0.flow();
                let again = if text.contains("$(") { self.0.clone() } else { Node::scalar("", true, span) };
                visitor.visit_seq(Items([Node::scalar(text, false, span), self.0.clone(), again].iter()))
            }
            ONE_OR_MANY => visitor.visit_seq(Items(self.0.items().iter())),
            MANIFEST => visitor.visit_newtype_struct(self.0.as_manifest()).map_err(de::Error::custom),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        self.0.next().map(|item| feed(seed, item)).transpose()
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, (Node, Node)>,
    value: Option<&'a Node>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Problem;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Problem> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        feed(seed, key).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Problem> {
        feed(seed, self.value.take().expect("serde asks for the key first"))
    }
}
