//! Events from libyaml, of which kubectl and Helm have a port in Go.
//!
//! That port takes four things that libyaml does not: the escape `\'`, a word that ends in `:` inside brackets, a comma
//! or a bracket in a tag, and a byte order mark inside a document. A stand-in takes the place of such a character. If
//! only parsing can tell that one is needed, the text is then parsed again.

use std::collections::HashMap;
use std::sync::LazyLock;

use libyaml_safer::{Encoding, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use regex::{Captures, Regex};

use super::events::{Event, Events, Places};
use super::{Problem, syntax};

pub const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

// The stand-ins are noncharacters, which Unicode keeps for such use inside a program.
const BACKSLASH: &str = "\u{fdd0}";
const COLON: &str = "\u{fdd1}";
const BANG: &str = "\u{fdd2}";
const BYTE_ORDER_MARK: &str = "\u{fdd3}";

/// Over how many bytes a file may be parsed again, which bounds the time that any file takes.
const MOST_BYTES_REREAD: usize = 8 << 20;

/// What would be a tag that runs into a comma or a bracket, if it stood outside of text. The parser panics at a comma.
static RUN_ON_TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"![^\s,\[\]]*[,\[\]]").expect("a valid pattern"));

/// A line that looks like an item or a key.
static ITEM_OR_KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ *(- |[\w-]+:( |$))").expect("a valid pattern"));

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Only the first document is read.
    Kubectl,
    /// Every document is read, and nothing is taken that could quietly change what a scenario does.
    Scenario,
}

enum Stop {
    Refused(Problem),
    /// The port would have gone on. The text is what to parse instead.
    Differs(Problem, String),
}

/// Adds the events of the text, whose spans count from `offset`. It is part of a file of `file_size` bytes.
pub fn read(text: &str, offset: usize, manner: Manner, file_size: usize, events: &mut Events) -> Result<(), Problem> {
    let mut text = RUN_ON_TAG
        .replace_all(text, |found: &Captures<'_>| found[0].replace('!', BANG))
        .replace('\u{feff}', BYTE_ORDER_MARK);
    // kubectl too ends the last line, and the parser panics at some that are not ended.
    if !text.ends_with('\n') {
        text.push('\n');
    }
    let count = events.list.len();
    let mut tries_left = MOST_BYTES_REREAD / file_size.max(1) + 1;
    loop {
        match (Pass { text: &text, offset, manner }).run(events) {
            Ok(()) => return Ok(()),
            Err(Stop::Differs(_, changed)) if tries_left > 0 => text = changed,
            Err(Stop::Differs(problem, _) | Stop::Refused(problem)) => return Err(problem),
        }
        tries_left -= 1;
        events.rewind(count);
    }
}

struct Pass<'a> {
    text: &'a str,
    offset: usize,
    manner: Manner,
}

impl Pass<'_> {
    fn run(&self, events: &mut Events) -> Result<(), Stop> {
        let mut parser = Parser::new();
        parser.set_encoding(Encoding::Utf8);
        parser.set_input(self.text.as_bytes());
        let mut places = Places::new(self.text, self.offset);
        let mut anchors = HashMap::new();
        let mut open_brackets = 0_usize;
        loop {
            let parsed = parser.parse().map_err(|error| self.stop_for(&error))?;
            let (start, end) = (parsed.start_mark.index as usize, parsed.end_mark.index as usize);
            let span = places.span(start, end);
            let number = events.list.len() + 1;
            let mut define = |name: Option<String>| {
                name.map_or(0, |name| {
                    anchors.insert(name, number);
                    number
                })
            };
            let event = match parsed.data {
                EventData::Scalar { value, style: ScalarStyle::Plain, .. } if value.starts_with(BANG) => {
                    return Err(self.stop_for_tag(start));
                }
                EventData::Scalar { value, style, anchor, tag, .. } => {
                    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
                    if is_quoted && self.manner == Manner::Scenario && self.swallows_lines(start, end) {
                        return Err(Stop::Refused(self.problem("this quote is not closed on its line", start)));
                    }
                    if open_brackets == 0 {
                        events.sound_until = span.start;
                    }
                    let tag = tag.map(|tag| tag.replace(';', ",").replace(STANDARD_TAGS, "!!"));
                    let is_plain = style == ScalarStyle::Plain;
                    Event::Scalar { text: without_stand_ins(value), is_plain, tag, anchor: define(anchor) }
                }
                EventData::SequenceStart { anchor, style, .. } => {
                    open_brackets += usize::from(style == SequenceStyle::Flow);
                    Event::Start { anchor: define(anchor) }
                }
                EventData::MappingStart { anchor, style, .. } => {
                    open_brackets += usize::from(style == MappingStyle::Flow);
                    Event::Start { anchor: define(anchor) }
                }
                EventData::SequenceEnd | EventData::MappingEnd => {
                    open_brackets = open_brackets.saturating_sub(1);
                    if parsed.data == EventData::MappingEnd { Event::MapEnd } else { Event::ListEnd }
                }
                EventData::Alias { anchor } => match anchors.get(&anchor) {
                    Some(number) => Event::Alias(*number),
                    None => return Err(Stop::Refused(self.problem("found an alias of no anchor", start))),
                },
                EventData::DocumentEnd { .. } if self.manner == Manner::Kubectl => {
                    if parser.parse().is_ok_and(|next| next.data == EventData::StreamEnd) {
                        events.sound_until = span.end;
                    } else {
                        let rest = self.text.len() - self.text[end..].trim_start().len();
                        events.ignored.push(places.span(rest, rest));
                    }
                    return Ok(());
                }
                EventData::StreamEnd => return Ok(()),
                _ => continue,
            };
            events.push(event, span).map_err(Stop::Refused)?;
        }
    }

    fn problem(&self, said: &str, byte: usize) -> Problem {
        syntax::problem(said, self.text, Places::new(self.text, 0).at(byte), self.offset)
    }

    fn stop_for(&self, error: &libyaml_safer::Error) -> Stop {
        let at = error.problem_mark().map_or(0, |mark| mark.index as usize);
        // These two are noticed only where the next thing starts, which may be the end of the file.
        let is_late = ["end of stream", "expected ':'"].iter().any(|words| error.problem().ends_with(words));
        let place = error.context_mark().filter(|_| is_late).map_or(at, |mark| mark.index as usize);
        let said = error.context().into_iter().chain([error.problem()]).collect::<Vec<_>>().join(", ");
        let problem = self.problem(&said, place);
        let stand_in = match error.problem() {
            "found unknown escape character" if self.text[at..].starts_with("\\'") => BACKSLASH,
            "found unexpected ':'" if self.manner == Manner::Kubectl => COLON,
            _ => return Stop::Refused(problem),
        };
        Stop::Differs(problem, [&self.text[..at], stand_in, &self.text[at + 1..]].concat())
    }

    /// In the port a tag goes on to the next space. A `;` is the nearest thing that libyaml lets it hold.
    fn stop_for_tag(&self, from: usize) -> Stop {
        let start = from + self.text[from..].find(BANG).unwrap_or_default();
        let problem = self.problem("YAML takes a bare `!` for the start of a tag", start);
        if self.manner == Manner::Scenario {
            return Stop::Refused(problem);
        }
        let end = start + self.text[start..].find([' ', '\t', '\n']).unwrap_or_default();
        let tag = self.text[start..end].replace(BANG, "!").replace([',', '[', ']'], ";");
        Stop::Differs(problem, [&self.text[..start], &tag, &self.text[end..]].concat())
    }

    /// Whether quoted text holds lines that look like the next key or item, as it does after a missing quote.
    fn swallows_lines(&self, start: usize, end: usize) -> bool {
        let mut further = self.text[start..end].lines().skip(1).filter(|line| ITEM_OR_KEY.is_match(line)).peekable();
        if further.peek().is_none() {
            return false;
        }
        let first = self.text[..start].rsplit('\n').next().unwrap_or_default();
        let column_of_key = first.len() - first.trim_start_matches([' ', '-']).len();
        further.any(|line| line.len() - line.trim_start_matches(' ').len() <= column_of_key)
    }
}

fn without_stand_ins(text: String) -> String {
    if text.is_ascii() {
        return text;
    }
    text.replace(BACKSLASH, "").replace(COLON, ":").replace(BANG, "!").replace(BYTE_ORDER_MARK, "\u{feff}")
}
