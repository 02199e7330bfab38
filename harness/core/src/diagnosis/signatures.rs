//! Known causes, as data. The built-in ones are in signatures.yaml.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use crate::base::text::clipped;
use crate::values::Pattern;
use crate::yaml::{self, Invalid, OneOrMany, Problem, Source, Spanned};

/// A known cause, and the text by which it is recognised.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signature {
    pub name: String,
    /// All these patterns must occur in one piece of evidence.
    #[serde(rename = "match")]
    patterns: Spanned<OneOrMany<Pattern>>,
    pub cause: String,
    pub fix: Option<String>,
    /// Whatever shows this signature will not recover by itself.
    #[serde(default)]
    pub hopeless: bool,
    /// The units of a sound node log this too, so there it counts only as a unit's last words.
    #[serde(default)]
    pub noisy: bool,
}

impl Signature {
    fn matches(&self, evidence: &str) -> bool {
        self.patterns.iter().all(|pattern| pattern.matches(evidence))
    }

    /// Its cause or its fix, with `{subject}` and each `{group}` of its regexes filled in.
    pub fn filled(&self, words: &str, subject: &str, evidence: &str) -> String {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{(\w+)\}").expect("a valid pattern"));
        let groups = self.patterns.iter().flat_map(|pattern| pattern.groups(evidence));
        let values: Vec<_> = groups.chain([("subject", subject)]).collect();
        let fill = |found: &Captures<'_>| match values.iter().find(|(name, _)| *name == &found[1]) {
            Some((_, value)) => clipped(value, 200),
            None => found[0].to_owned(),
        };
        PLACEHOLDER.replace_all(words, fill).into_owned()
    }

    /// The line of a longer text that shows this signature.
    pub fn line_in<'a>(&self, text: &'a str) -> &'a str {
        text.lines().find(|line| self.patterns[0].matches(line)).unwrap_or(text).trim()
    }
}

/// A list of signatures, in which the first that matches wins.
#[derive(Clone, Default)]
pub struct Signatures(Vec<Signature>);

impl Signatures {
    pub fn read(path: &Path) -> Result<Self, Invalid> {
        Self::parse(&Source::read(path)?)
    }

    fn parse(source: &Source) -> Result<Self, Invalid> {
        let mut all: Vec<Signature> = Vec::new();
        for document in source.documents()? {
            all.extend(yaml::read::<Vec<Signature>>(&document).map_err(|problem| source.explain(problem))?);
        }
        match all.iter().find(|signature| signature.patterns.is_empty()) {
            Some(empty) => {
                Err(source
                    .explain(Problem::at(empty.patterns.span, "this would match everything").fix("list a pattern")))
            }
            None => Ok(Self(all)),
        }
    }

    /// The user's files, and then the built-in signatures.
    pub fn with_files(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Invalid> {
        let sources = paths.into_iter().map(|path| Source::read(path.as_ref()));
        Self::with_sources(&sources.collect::<Result<Vec<_>, _>>()?)
    }

    /// As `with_files`, for files that have been read.
    pub fn with_sources(sources: &[Source]) -> Result<Self, Invalid> {
        let built_in = Self::parse(&Source::new("signatures.yaml", include_str!("../../signatures.yaml")));
        let sets: Vec<_> = sources.iter().map(Self::parse).chain([built_in]).collect::<Result<_, _>>()?;
        Ok(Self(sets.into_iter().flat_map(|set| set.0).collect()))
    }

    #[cfg(test)]
    pub fn all(&self) -> &[Signature] {
        &self.0
    }

    pub fn find(&self, evidence: &str) -> Option<&Signature> {
        self.0.iter().find(|signature| signature.matches(evidence))
    }
}
