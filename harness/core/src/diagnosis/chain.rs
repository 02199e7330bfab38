//! A chain of evidence, and how chains are joined and chosen among.

use super::signatures::Signature;
use crate::base::text::clipped;
use crate::history::{Diagnosis, Link};

/// Evidence that leads from a symptom down to its cause.
pub struct Chain<'a> {
    pub links: Vec<Link>,
    /// The evidence that stands for the cause when no signature is known.
    pub deepest: String,
    /// The signature that names the failure.
    pub signature: Option<&'a Signature>,
    /// What each signature along the chain says, from the symptom down.
    findings: Vec<Finding<'a>>,
    pub is_hopeless: bool,
    /// The deepest evidence has no signature, and tells why all the same, as the log of a container that ended does.
    pub speaks_for_itself: bool,
}

struct Finding<'a> {
    signature: &'a str,
    cause: String,
    fix: Option<String>,
}

impl<'a> Chain<'a> {
    pub fn new(subject: impl Into<String>, evidence: &str, signature: Option<&'a Signature>) -> Self {
        let link = Link { subject: subject.into(), evidence: clipped(evidence.trim(), 600) };
        let finding = signature.map(|signature| {
            let filled = |words: &String| signature.filled(words, &link.subject, evidence);
            Finding {
                signature: &signature.name,
                cause: filled(&signature.cause),
                fix: signature.fix.as_ref().map(filled),
            }
        });
        Self {
            deepest: format!("{}: {}", link.subject, link.evidence),
            links: vec![link],
            signature,
            findings: Vec::from_iter(finding),
            is_hopeless: false,
            speaks_for_itself: false,
        }
    }

    /// Puts a symptom in front of this chain.
    pub fn under(mut self, symptom: Chain<'a>) -> Self {
        self.links.splice(0..0, symptom.links);
        let speaks_for_itself = self.speaks_for_itself || (symptom.speaks_for_itself && self.findings.is_empty());
        self.findings.splice(0..0, symptom.findings);
        Self {
            signature: self.signature.or(symptom.signature),
            is_hopeless: self.is_hopeless || symptom.is_hopeless,
            speaks_for_itself,
            ..self
        }
    }

    /// Says that its deepest evidence is a cause, if no signature has put that into words.
    pub fn conclusive(self) -> Self {
        Self { speaks_for_itself: self.speaks_for_itself || self.findings.is_empty(), ..self }
    }

    pub fn hopeless_if(self, is_hopeless: bool) -> Self {
        Self { is_hopeless, ..self }
    }

    /// The same evidence without the words of its signatures, for where a deeper link says the same more exactly.
    pub fn unworded(self) -> Self {
        Self { findings: Vec::new(), ..self }
    }

    /// Whether it tells why its symptom came about, and not just what the symptom is.
    pub fn is_explained(&self) -> bool {
        self.speaks_for_itself || self.signature.is_some()
    }

    /// The first chain with a known cause, or else the first that is explained, or else the first.
    pub fn best(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| (chain.signature.is_none(), !chain.is_explained()))
    }

    /// The best of chains any one of which is enough to doom what they belong to.
    pub fn worst(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| (!chain.is_hopeless, chain.signature.is_none(), !chain.is_explained()))
    }

    pub fn into_diagnosis(self) -> Diagnosis {
        let inconclusive = !self.is_explained();
        let signature = self.signature.map(|signature| signature.name.clone());
        let naming = self.findings.iter().find(|finding| Some(finding.signature) == signature.as_deref());
        let fixes = self.findings.last().into_iter().chain(naming).filter_map(|finding| finding.fix.clone());
        let fix = Some(sentences(fixes)).filter(|fix| !fix.is_empty());
        let unworded = (self.speaks_for_itself || self.findings.is_empty()).then_some(self.deepest);
        let cause = sentences(self.findings.into_iter().map(|finding| finding.cause).chain(unworded));
        Diagnosis { chain: self.links, cause, fix, signature, inconclusive }
    }
}

/// Joins them, and says none twice.
fn sentences(all: impl Iterator<Item = String>) -> String {
    Vec::from_iter(all.collect::<indexmap::IndexSet<_>>()).join(" ")
}

/// The symptom, followed by its cause if one was found.
pub fn above<'a>(symptom: Chain<'a>, cause: Option<Chain<'a>>) -> Chain<'a> {
    match cause {
        Some(cause) => cause.under(symptom),
        None => symptom,
    }
}
