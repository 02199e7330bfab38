//! Refusing a value that was read, but makes no sense.

use super::{Problem, Span};

/// The first problem that validation found, if it found one.
pub type Validation = Result<(), Problem>;

/// Refuses the value at `span` unless `holds`.
pub fn require(holds: bool, span: Span, problem: &str, fix: &str) -> Validation {
    if holds { Ok(()) } else { Err(Problem::at(span, problem).fix(fix)) }
}

/// Refuses a name that is not among the `known` ones. `what` says what it names, such as `node`.
pub fn require_known(what: &str, name: &str, span: Span, known: &[String]) -> Validation {
    if known.iter().any(|known| known == name) {
        return Ok(());
    }
    Err(Problem::unknown(what, name, known.iter().map(String::as_str)).or_at(span))
}
