//! Known causes, as data. The built-in ones are in signatures.yaml.

use std::path::Path;

use serde::Deserialize;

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
}

impl Signature {
    fn matches(&self, evidence: &str) -> bool {
        self.patterns.iter().all(|pattern| pattern.matches(evidence))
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

    pub fn find(&self, evidence: &str) -> Option<&Signature> {
        self.0.iter().find(|signature| signature.matches(evidence))
    }
}
