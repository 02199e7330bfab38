//! Which parser reads which text, and what is said when none can.
//!
//! YAML 1.2 and libyaml, of which kubectl and Helm have a port, each take text that the other refuses, and they
//! differ on a little that both take. So a scenario is YAML 1.2 where it can be, and a manifest is libyaml's.

use saphyr_parser::{Parser, ScalarStyle};

use super::events::{Event, Events, Places, too_deep};
use super::libyaml::{self, Manner};
use super::{Problem, Span, json};

/// The spans count from `offset`.
pub fn of_scenario(text: &str, offset: usize) -> Result<Events, Problem> {
    let problem = match by_yaml_1_2(text, offset) {
        Ok(events) => return Ok(events),
        Err(problem) => problem,
    };
    let mut events = Events::default();
    let read = json::read(text, offset, &mut events).and_then(|end| {
        libyaml::read(&text[end..], Places::new(text, offset).at(end), Manner::Scenario, text.len(), &mut events)
    });
    match read {
        Ok(()) => Ok(events),
        Err(other) => Err(truer(problem, other, events.sound_until)),
    }
}

pub fn of_manifest(text: &str) -> Result<Events, Problem> {
    let mut events = Events::default();
    let Err(other) = as_kubectl_divides(text, &mut events) else { return Ok(events) };
    let sound_until = events.sound_until;
    drop(events);
    by_yaml_1_2(text, 0).map_err(|problem| truer(problem, other, sound_until))
}

/// YAML 1.2 stops sooner after a quote or a bracket that was left open, and so nearer to the mistake. But what it
/// stopped at is no mistake, if libyaml got past it.
fn truer(of_yaml_1_2: Problem, of_libyaml: Problem, sound_until: usize) -> Problem {
    if of_yaml_1_2.span.is_some_and(|span| span.start < sound_until) { of_libyaml } else { of_yaml_1_2 }
}

/// kubectl takes JSON for as long as there is some. It cuts the rest at each `---` line, and parses each part alone.
fn as_kubectl_divides(text: &str, events: &mut Events) -> Result<(), Problem> {
    let mut start = json::read(text, 0, events)?;
    let mut end = start;
    let mut places = Places::new(text, 0);
    let mut read = |start: usize, end: usize| {
        let start = if text[start..end].starts_with('\u{feff}') { start + '\u{feff}'.len_utf8() } else { start };
        libyaml::read(&text[start..end], places.at(start), Manner::Kubectl, text.len(), events)
    };
    for line in text[end..].split_inclusive('\n') {
        if let Some(rest) = line.strip_prefix("---") {
            let is_bare = rest.trim().is_empty() || rest.trim().starts_with('#');
            if is_bare || rest.starts_with([' ', '\t']) {
                read(start, end)?;
                start = if is_bare { end + line.len() } else { end };
            }
        }
        end += line.len();
    }
    read(start, end)
}

fn by_yaml_1_2(text: &str, offset: usize) -> Result<Events, Problem> {
    use saphyr_parser::Event as Parsed;
    let mut events = Events::default();
    for parsed in Parser::new_from_str(text) {
        let (parsed, span) = parsed.map_err(|error| problem(error.info(), text, error.marker().index(), offset))?;
        let event = match parsed {
            Parsed::Scalar(text, style, anchor, tag) => {
                let tag = tag.map(|tag| {
                    // The parser gives a lone `!` as a suffix.
                    let suffix = tag.suffix.trim_start_matches('!');
                    format!("{}{}", if tag.handle == libyaml::STANDARD_TAGS { "!!" } else { "!" }, suffix)
                });
                Event::Scalar { text: text.into_owned(), is_plain: style == ScalarStyle::Plain, tag, anchor }
            }
            Parsed::Alias(anchor) => Event::Alias(anchor),
            Parsed::SequenceStart(anchor, _) | Parsed::MappingStart(anchor, _) => Event::Start { anchor },
            Parsed::SequenceEnd => Event::ListEnd,
            Parsed::MappingEnd => Event::MapEnd,
            _ => continue,
        };
        events.push(event, Span { start: offset + span.start.index(), end: offset + span.end.index() })?;
    }
    Ok(events)
}

/// The problem of a no-break space, which is what a web page's spaces are often pasted as.
pub fn no_break_space(span: Span) -> Problem {
    Problem::at(span, "this line has a no-break space, which YAML takes for text").fix("use plain spaces")
}

/// What a parser said of the character at `index`, or its likely cause. The text itself starts at `offset`.
pub fn problem(said: &str, text: &str, index: usize, offset: usize) -> Problem {
    let at = |index: usize| Span { start: offset + index, end: offset + index + 1 };
    if said == "recursion limit exceeded" {
        return too_deep(at(index));
    }
    let line_number = text.chars().take(index).filter(|letter| *letter == '\n').count() + 1;
    let mut start = 0;
    for (number, line) in (1..=line_number).zip(text.split_inclusive('\n')) {
        let content = line.trim_start_matches(' ');
        // What such a space has made into text runs on, and is noticed only on the next line.
        if number + 1 >= line_number && (content.starts_with('\u{a0}') || content.contains(":\u{a0}")) {
            return no_break_space(at(start + line.chars().take_while(|letter| *letter != '\u{a0}').count()));
        } else if number == line_number && content.starts_with('\t') {
            return Problem::at(at(index), "this line is indented with a tab, which YAML does not allow")
                .fix("indent with spaces");
        }
        if number == line_number && content.starts_with("*:") {
            return Problem::at(at(index), "YAML takes a bare `*` for an alias").fix("write it in quotes: '*'");
        }
        start += line.chars().count();
    }
    Problem::at(at(index), format!("not valid YAML: {said}"))
        .fix("indent with spaces, close each bracket, and quote text that holds `: ` or `#`")
}
