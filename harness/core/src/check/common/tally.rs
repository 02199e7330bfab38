//! Counting entries since a step, for the checks of events, log lines, webhook calls and denials.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::base::text::{clipped, counted, first_of};
use crate::check::{Answer, Context, Early};
use crate::history::{Lines, LogSource, NodeState, Position, State};
use crate::values::{Absent, Count, Pattern};
use crate::yaml::Validation;

/// Whether a count can be met only if some entry is there.
pub fn needs_one(count: Option<Count>) -> bool {
    !count.is_some_and(|count| count.holds(0))
}

/// Refuses an `absent` that contradicts `message` or `count`.
pub fn validate_absent(
    message: Option<&Pattern>,
    absent: Option<&Absent>,
    count: Option<Count>,
    context: &Context<'_>,
) -> Validation {
    let has_two_texts = message.is_some() && matches!(absent, Some(Absent::Pattern(_)));
    context.require(!has_two_texts, "`message` and `absent` both give text", "use two checks, or `absent: true`")?;
    context.require(absent.is_none() || count.is_none(), "`absent` and `count` exclude each other", "keep one")
}

/// The text to look for, and how often it may occur.
pub fn wanted_text<'a>(
    message: Option<&'a Pattern>,
    absent: Option<&'a Absent>,
    count: Option<Count>,
) -> (Option<&'a Pattern>, Count) {
    match absent {
        Some(Absent::Pattern(pattern)) => (Some(pattern), Count::exactly(0)),
        Some(Absent::Flag(true)) => (message, Count::exactly(0)),
        _ => (message, count.unwrap_or(Count::AT_LEAST_ONE)),
    }
}

/// Judges how many entries were `found`.
///
/// Entries are never taken back, so too many is final, and enough is final where there is no maximum.
/// Anything else holds only if `coverage` says that nothing went unread.
pub fn tally(count: Count, found: u64, seen: String, coverage: Early<()>) -> Early<Answer> {
    if count.exceeded_by(found) {
        return Ok(Answer::impossible(seen));
    }
    if !(count.holds(found) && count.max.is_none() && found > 0) {
        coverage?;
    }
    Ok(if count.holds(found) { Answer::met(seen) } else { Answer::pending(seen) })
}

/// Answers early if the logs of one of these nodes cannot be read.
pub fn is_followed<'a>(mut nodes: impl Iterator<Item = &'a NodeState>) -> Early<()> {
    match nodes.find_map(|node| Some((&node.name, node.lost.as_ref()?))) {
        Some((name, why)) => Err(Answer::unknown(format!("the logs of {name} cannot be read: {why}"))),
        None => Ok(()),
    }
}

/// Counts the matching lines of these logs, and says what was seen.
///
/// Counts are cached by `question`, so it must tell this `matches` from any other.
pub fn count_lines(
    state: &State,
    since: Position,
    logs: &[(&NodeState, &LogSource)],
    question: impl std::fmt::Debug,
    matches: impl Fn(&str) -> bool,
) -> (u64, String) {
    let question = BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{question:?}"));
    let selected: HashSet<_> = logs.iter().map(|(node, source)| (&node.name, *source)).collect();
    let mut found = 0;
    let mut all = 0;
    let mut with_matches = Vec::new();
    let mut last = None;
    for lines in state.logged_from(since).filter(|lines| selected.contains(&(&lines.node, &lines.source))) {
        let count = lines.count(question, &matches);
        found += count.matching;
        all += count.all;
        last = Some(lines);
        if count.matching > 0 {
            with_matches.push(lines);
        }
    }
    let quote = |lines: &Lines, line: &str| format!("{} {}: {}", lines.node, lines.source, clipped(line, 300));
    let seen = match (found as usize, last) {
        (_, None) => format!("no line in {}", counted(logs.len(), "log")),
        (0, Some(last)) => {
            let last = quote(last, last.text().rsplit('\n').next().unwrap_or_default());
            format!("no such line among {all} in {}; the last is\n{last}", counted(logs.len(), "log"))
        }
        (count, _) => {
            let quotes = with_matches.into_iter().flat_map(|lines| {
                lines.each().into_iter().filter(|line| matches(line)).map(move |line| quote(lines, &line))
            });
            format!("{}:\n{}", counted(count, "line"), first_of(count, quotes, "\n"))
        }
    };
    (found, seen)
}
