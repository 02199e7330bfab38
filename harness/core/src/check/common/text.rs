//! How a check tells that a file or an answer is not as asked.

use crate::base::text::{clipped, counted};
use crate::history::{Redactor, may_give_secrets};
use crate::values::{Pattern, TextFlaw, Unwanted};

const LONGEST_QUOTE: usize = 300;
const LONGEST_PROOF: usize = 4096;

/// The keys of a check that describe a text.
pub struct Described<'a> {
    /// The name of the key that lists `wanted`.
    pub key: &'static str,
    pub wanted: &'a [Pattern],
    pub absent: &'a [Unwanted],
}

impl Described<'_> {
    pub fn is_given(&self) -> bool {
        !self.wanted.is_empty() || !self.absent.is_empty()
    }

    /// What is wrong with the text from `origin`, if anything. It never repeats a pattern, or `fails` and a bug's
    /// `error` would find the check's own words there.
    pub fn flaw_in(&self, text: &str, origin: &str) -> Option<String> {
        let flaw = TextFlaw::of(text, self.wanted, self.absent)?;
        let what = match flaw {
            TextFlaw::Lacks(..) if self.wanted.len() == 1 => format!("does not match `{}`", self.key),
            TextFlaw::Lacks(index, _) => format!("does not match item {} of `{}`", index + 1, self.key),
            TextFlaw::Has(_) => "has what must be absent".to_owned(),
        };
        Some(format!("{what}: {}", quoted(text, origin, |clean| flaw.evidence(clean))))
    }

    /// What to show of a text that has no flaw: the first line that is asked for, or else its size.
    pub fn proof_in(&self, text: &str, origin: &str) -> String {
        // This is done each time that the check is judged, and cleaning a long text is slow.
        if self.wanted.is_empty() || text.len() > LONGEST_PROOF {
            return counted(text.len(), "byte");
        }
        quoted(text, origin, |clean| clean.lines().find(|line| self.wanted[0].matches(line)).unwrap_or(clean))
    }
}

/// A part of the text, fit to be shown. The whole is cleaned first, since a part of a secret would not be recognised.
pub fn quoted(text: &str, origin: &str, part: impl Fn(&str) -> &str) -> String {
    if text.trim().is_empty() {
        return "it is empty".to_owned();
    }
    if may_give_secrets(origin) {
        return "it is not shown, since it may hold a secret".to_owned();
    }
    clipped(part(&Redactor::default().clean_strictly(text)).trim(), LONGEST_QUOTE)
}
