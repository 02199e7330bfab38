//! A chain of evidence, and how chains are joined and chosen among.

use super::signatures::Signature;
use crate::base::text::clipped;
use crate::history::{Diagnosis, Link};

/// Evidence that leads from a symptom down to its cause.
pub struct Chain<'a> {
    pub links: Vec<Link>,
    /// The evidence that stands for the cause when no signature is known.
    pub deepest: String,
    pub signature: Option<&'a Signature>,
    pub is_hopeless: bool,
    /// It leads to a container that ended, which explains its symptom even with no signature.
    pub has_crash: bool,
}

impl<'a> Chain<'a> {
    pub fn new(subject: impl Into<String>, evidence: &str, signature: Option<&'a Signature>) -> Self {
        let link = Link { subject: subject.into(), evidence: clipped(evidence.trim(), 600) };
        Self {
            deepest: format!("{}: {}", link.subject, link.evidence),
            links: vec![link],
            signature,
            is_hopeless: false,
            has_crash: false,
        }
    }

    pub fn known(subject: &str, evidence: &str, signature: &'a Signature) -> Self {
        Self::new(subject, evidence, Some(signature))
    }

    /// Puts a symptom in front of this chain.
    pub fn under(mut self, symptom: Chain<'a>) -> Self {
        self.links.splice(0..0, symptom.links);
        Self {
            signature: self.signature.or(symptom.signature),
            is_hopeless: self.is_hopeless || symptom.is_hopeless,
            has_crash: self.has_crash || symptom.has_crash,
            ..self
        }
    }

    /// Whether it tells why its symptom came about, and not just what the symptom is.
    pub fn is_explained(&self) -> bool {
        self.has_crash || self.signature.is_some()
    }

    /// The first chain with a known cause, or else the first.
    pub fn best(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| chain.signature.is_none())
    }

    /// The best of chains any one of which is enough to doom what they belong to.
    pub fn worst(chains: impl IntoIterator<Item = Self>) -> Option<Self> {
        chains.into_iter().min_by_key(|chain| (!chain.is_hopeless, chain.signature.is_none()))
    }

    pub fn into_diagnosis(self) -> Diagnosis {
        Diagnosis {
            chain: self.links,
            cause: self.signature.map_or(self.deepest, |signature| signature.cause.clone()),
            fix: self.signature.and_then(|signature| signature.fix.clone()),
            signature: self.signature.map(|signature| signature.name.clone()),
        }
    }
}

/// The symptom, followed by its cause if one was found.
pub fn above<'a>(symptom: Chain<'a>, cause: Option<Chain<'a>>) -> Chain<'a> {
    match cause {
        Some(cause) => cause.under(symptom),
        None => symptom,
    }
}
