//! Builds the tree from the parser's events.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, ScanError};

use super::{Content, Node, Problem, Span};

const MAX_DEPTH: usize = 100;
/// The most values that a file may expand to. Aliases can multiply a small file into more values than memory holds.
pub const MAX_VALUES: usize = 1_000_000;

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, usize)>,
    documents: Vec<Node>,
    values: usize,
}

/// A list or a map whose end has not been reached.
struct Open {
    start: usize,
    anchor: usize,
    values_before: usize,
    children: Vec<Node>,
}

/// The problem of a no-break space, which is what a web page's spaces are often pasted as.
fn no_break_space(span: Span) -> Problem {
    Problem::at(span, "this line has a no-break space, which YAML takes for text").fix("use plain spaces")
}

fn syntax_problem(error: &ScanError, text: &str, offset: usize) -> Problem {
    let at = |index: usize| Span { start: offset + index, end: offset + index + 1 };
    let error_span = at(error.marker().index());
    let line_number = error.marker().line();
    let mut start = 0;
    for (index, line) in text.split_inclusive('\n').enumerate().take(line_number) {
        let content = line.trim_start_matches(' ');
        // What such a space has made into text runs on, and is noticed only on the next line.
        if index + 2 >= line_number && (content.starts_with('\u{a0}') || content.contains(":\u{a0}")) {
            return no_break_space(at(start + line.chars().take_while(|letter| *letter != '\u{a0}').count()));
        } else if index + 1 == line_number && content.starts_with('\t') {
            return Problem::at(error_span, "this line is indented with a tab, which YAML does not allow")
                .fix("indent with spaces");
        }
        if index + 1 == line_number && content.starts_with("*:") {
            return Problem::at(error_span, "YAML takes a bare `*` for an alias").fix("write it in quotes: '*'");
        }
        start += line.chars().count();
    }
    Problem::at(error_span, format!("not valid YAML: {}", error.info()))
        .fix("indent with spaces, close each bracket, and quote text that holds `: ` or `#`")
}

/// How many values a text counts for, by the memory that it takes.
pub fn weight(text: &str) -> usize {
    1 + text.len() / 64
}

/// Every document of the text that is not empty. Its spans count from `offset`.
pub fn documents(text: &str, offset: usize) -> Result<Vec<Node>, Problem> {
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| syntax_problem(&error, text, offset))?;
        builder.take(event, Span { start: offset + span.start.index(), end: offset + span.end.index() })?;
    }
    builder.documents.retain(|document| !document.is_null());
    Ok(builder.documents)
}

impl Builder {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let size = weight(&text);
                self.values += size;
                self.add(Node::scalar(text, plain, span), anchor, size);
            }
            Event::Alias(anchor) => {
                let (node, size) = self.anchors.get(&anchor).ok_or_else(|| {
                    Problem::at(span, "this alias stands inside its own anchor").fix("move it after the anchored value")
                })?;
                self.values += size;
                if self.values > MAX_VALUES {
                    return Err(Problem::at(span, format!("aliases expand to over {MAX_VALUES} values"))
                        .fix("use fewer aliases of aliases"));
                }
                self.add(node.clone(), 0, 0);
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if self.open.len() == MAX_DEPTH {
                    return Err(Problem::at(span, format!("nested more than {MAX_DEPTH} levels deep"))
                        .fix("check the indentation and brackets"));
                }
                self.open.push(Open { start: span.start, anchor, values_before: self.values, children: Vec::new() });
                self.values += 1;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let open = self.open.pop().expect("the parser balances its events");
                // A block ends where the next one starts, which may be many lines on.
                let end = match open.children.last() {
                    Some(last) if span.start == span.end => last.span.end,
                    _ => span.end,
                };
                let content = match event {
                    Event::MappingEnd => Content::Map(entries(open.children)?),
                    _ => Content::List(open.children),
                };
                let span = Span { start: open.start, end: end.max(open.start) };
                self.add(Node { span, content }, open.anchor, self.values - open.values_before);
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, node: Node, anchor: usize, size: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.documents.push(node),
        }
    }
}

fn entries(children: Vec<Node>) -> Result<Vec<(Node, Node)>, Problem> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut seen = HashSet::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let Some(name) = key.text() else {
            return Err(Problem::at(key.span, "a key must be text").fix("quote a value that starts with `{` or `[`"));
        };
        if key.plain_text().is_some_and(|key| key.starts_with('\u{a0}')) {
            return Err(no_break_space(key.span));
        }
        if key.plain_text() == Some("<<") {
            for map in value.items() {
                if !matches!(map.content, Content::Map(_)) {
                    return Err(Problem::at(value.span, "`<<` merges maps only").fix("give it an alias of a map"));
                }
                merged.extend_from_slice(map.entries());
            }
        } else if seen.insert(name.to_owned()) {
            entries.push((key, value));
        } else {
            return Err(Problem::at(key.span, format!("`{name}` is given twice"))
                .fix("remove one, or start a new list item with `-`"));
        }
    }
    merged.retain(|(key, _)| seen.insert(key.text().unwrap_or_default().to_owned()));
    entries.extend(merged);
    Ok(entries)
}
