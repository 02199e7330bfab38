//! What a whole text must and must not hold, as a file, an answer or a command's output.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Absent, Pattern};

/// A pattern that must not occur.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Absent")]
#[schemars(with = "Pattern", rename = "Unwanted|text")]
pub struct Unwanted(pub Pattern);

impl TryFrom<Absent> for Unwanted {
    type Error = &'static str;

    /// Other checks take `absent: true`. Here it would look for that word, and so nearly always pass.
    fn try_from(absent: Absent) -> Result<Self, Self::Error> {
        match absent {
            Absent::Pattern(pattern) => Ok(Self(pattern)),
            Absent::Flag(_) => {
                Err("here `absent` takes the text that must not occur; give that, in quotes if it is `true`")
            }
        }
    }
}

/// The first way in which a text is not as asked.
pub enum TextFlaw<'a> {
    /// It lacks the pattern at this index.
    Lacks(usize, &'a Pattern),
    /// It has a pattern that must be absent.
    Has(&'a Pattern),
}

impl<'a> TextFlaw<'a> {
    pub fn of(text: &str, wanted: &'a [Pattern], absent: &'a [Unwanted]) -> Option<Self> {
        let lacking = wanted.iter().position(|pattern| !pattern.matches(text));
        let present = || absent.iter().find(|unwanted| unwanted.0.matches(text));
        lacking.map(|index| Self::Lacks(index, &wanted[index])).or_else(|| Some(Self::Has(&present()?.0)))
    }

    /// The part of the text that shows the flaw: the line that has the pattern, or else all of it.
    pub fn evidence<'t>(&self, text: &'t str) -> &'t str {
        match self {
            Self::Lacks(..) => text,
            Self::Has(pattern) => text.lines().find(|line| pattern.matches(line)).unwrap_or(text),
        }
    }
}
