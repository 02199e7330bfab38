//! What a check says of one moment, and why.

use crate::history::Suspect;

/// Whether a check is met, and if not, whether waiting can help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Met,
    /// It holds only on paper: its subject has never been seen, or what it read is out of date.
    Unproven,
    /// It holds so far, but an outage is going on, and how long that lasts will decide.
    Open,
    /// Not met, and may yet be.
    Pending,
    /// Not met, and not likely to be without help.
    Stuck,
    /// Can never be met.
    Impossible,
    /// What the check needs could not be observed.
    Unknown,
    /// What the check needs was not observed, and never can be.
    Void,
}

/// An outcome with its evidence.
#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    /// What was seen, for a person to read.
    pub seen: String,
    /// Where diagnosis would start.
    pub suspects: Vec<Suspect>,
    /// The check can be met only if the suspects recover.
    pub needs_suspects: bool,
    /// Diagnosis starts at these too, but a wait never gives up because of them.
    pub other_suspects: Vec<Suspect>,
    /// It is met by a state that may be a flicker, unless that lasts until this time.
    pub settles_at: Option<f64>,
}

impl Answer {
    pub fn new(outcome: Outcome, seen: impl Into<String>) -> Self {
        Self {
            outcome,
            seen: seen.into(),
            suspects: Vec::new(),
            needs_suspects: false,
            other_suspects: Vec::new(),
            settles_at: None,
        }
    }

    pub fn met(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Met, seen)
    }

    pub fn unproven(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Unproven, seen)
    }

    pub fn pending(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Pending, seen)
    }

    pub fn stuck(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Stuck, seen)
    }

    pub fn impossible(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Impossible, seen)
    }

    pub fn unknown(seen: impl Into<String>) -> Self {
        Self::new(Outcome::Unknown, seen)
    }

    pub fn is_met(&self) -> bool {
        self.outcome == Outcome::Met
    }

    /// Whether nothing speaks against the check, and yet it is not met.
    pub fn is_undecided(&self) -> bool {
        matches!(self.outcome, Outcome::Unproven | Outcome::Open)
    }

    /// This answer, unless it is met and `proof` has a doubt.
    pub fn proven_by(self, proof: impl FnOnce() -> Early<()>) -> Answer {
        if self.is_met() { proof().err().unwrap_or(self) } else { self }
    }

    /// Adds things for diagnosis to look at.
    pub fn suspecting(mut self, suspects: Vec<Suspect>) -> Self {
        self.suspects.extend(suspects);
        self
    }

    /// All the suspects, for the failure that this answer ends in.
    pub fn leads(&self) -> Vec<Suspect> {
        [&self.suspects[..], &self.other_suspects].concat()
    }

    /// Adds suspects without whose recovery the check cannot be met.
    pub fn waiting_on(self, suspects: Vec<Suspect>) -> Self {
        Self { needs_suspects: true, ..self.suspecting(suspects) }
    }

    /// This answer if it is not met, and otherwise the next.
    pub fn and_then(self, next: impl FnOnce() -> Answer) -> Answer {
        if self.is_met() { next() } else { self }
    }
}

/// An answer that was settled before the check got to its own question.
pub type Early<T> = Result<T, Answer>;
