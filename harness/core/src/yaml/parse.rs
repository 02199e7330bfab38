//! Builds the tree from a parser's events.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::events::{Event, Events, MAX_DEPTH, too_deep};
use super::{Content, Node, Problem, Span, kubectl, syntax};

/// The most values that a file may expand to. Aliases can multiply a small file into more values than memory holds.
pub const MAX_VALUES: usize = 1_000_000;
/// Each anchor keeps a copy of its value, so anchors inside anchors multiply a file too.
const MAX_ANCHORED_VALUES: usize = 4 * MAX_VALUES;

/// How many values a text counts for, by the memory that it takes.
pub fn weight(text: &str) -> usize {
    1 + text.len() / 64
}

/// Every document of the text that is not empty, by the rules of scenarios. Its spans count from `offset`.
pub fn documents(text: &str, offset: usize) -> Result<Vec<Node>, Problem> {
    Builder::default().build(syntax::of_scenario(text, offset)?).map(|(documents, _)| documents)
}

/// Every document that is not empty, by the rules of kubectl, and warnings of what those rules drop.
pub fn manifests(text: &str) -> Result<(Vec<Node>, Vec<Problem>), Problem> {
    Builder { is_kubectl: true, ..Builder::default() }.build(syntax::of_manifest(text)?)
}

#[derive(Default)]
struct Builder {
    is_kubectl: bool,
    open: Vec<Open>,
    anchors: HashMap<usize, Anchored>,
    documents: Vec<Node>,
    warnings: Vec<Problem>,
    values: usize,
    aliased_values: usize,
    anchored_values: usize,
}

/// A list or a map whose end has not been reached.
struct Open {
    start: usize,
    anchor: usize,
    values_before: usize,
    children: Vec<Node>,
}

struct Anchored {
    node: Node,
    values: usize,
    depth: usize,
}

impl Builder {
    fn build(mut self, events: Events) -> Result<(Vec<Node>, Vec<Problem>), Problem> {
        for (event, span) in events.list {
            self.take(event, span)?;
        }
        let ignored = events.ignored.into_iter().map(|span| {
            Problem::at(span, "the document has ended here, and all up to the next `---` is ignored, as by kubectl")
                .fix("check the indentation, or put `---` before this")
        });
        self.warnings.extend(ignored);
        self.documents.retain(|document| !document.is_null());
        Ok((self.documents, self.warnings))
    }

    fn take(&mut self, event: Event, span: Span) -> Result<(), Problem> {
        match event {
            Event::Scalar { text, is_plain, tag, anchor } => {
                let values = weight(&text);
                self.values += values;
                let node = match tag.as_deref() {
                    tag if self.is_kubectl => kubectl::scalar(text, is_plain, tag, span)?,
                    Some(tag) if is_plain && !tag.starts_with("!!") && tag != "!str" => return Err(lost_tag(span)),
                    tag => Node::scalar(text, is_plain && !matches!(tag, Some("!!str" | "!str")), span),
                };
                self.add(node, anchor, values)
            }
            Event::Alias(anchor) => {
                let anchored = self.anchors.get(&anchor).ok_or_else(|| {
                    Problem::at(span, "this alias stands inside its own anchor").fix("move it after the anchored value")
                })?;
                self.values += anchored.values;
                self.aliased_values += anchored.values;
                if self.aliased_values > MAX_VALUES {
                    return Err(Problem::at(span, format!("aliases expand to over {MAX_VALUES} values"))
                        .fix("use fewer aliases of aliases"));
                }
                if self.open.len() + anchored.depth > MAX_DEPTH {
                    return Err(too_deep(span).fix("use fewer aliases of aliases"));
                }
                self.add(anchored.node.clone(), 0, 0)
            }
            Event::Start { anchor } => {
                self.open.push(Open { start: span.start, anchor, values_before: self.values, children: Vec::new() });
                self.values += 1;
                Ok(())
            }
            Event::ListEnd | Event::MapEnd => {
                let open = self.open.pop().expect("the parser balances its events");
                // A block ends where the next one starts, which may be many lines on.
                let end = match open.children.last() {
                    Some(last) if span.start == span.end => last.span.end,
                    _ => span.end,
                };
                let content = match event {
                    Event::MapEnd if self.is_kubectl => Content::Map(self.entries_of_manifest(open.children)?),
                    Event::MapEnd => Content::Map(entries_of_scenario(open.children)?),
                    _ => Content::List(open.children),
                };
                let span = Span { start: open.start, end: end.max(open.start) };
                self.add(Node { span, content }, open.anchor, self.values - open.values_before)
            }
        }
    }

    fn add(&mut self, node: Node, anchor: usize, values: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchored_values += values;
            if self.anchored_values > MAX_ANCHORED_VALUES {
                return Err(Problem::at(node.span, format!("anchors hold over {MAX_ANCHORED_VALUES} values"))
                    .fix("use fewer anchors inside anchors"));
            }
            self.anchors.insert(anchor, Anchored { node: node.clone(), values, depth: depth(&node) });
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.documents.push(node),
        }
        Ok(())
    }

    /// What comes later wins, whether it is written or merged.
    fn entries_of_manifest(&mut self, children: Vec<Node>) -> Result<Vec<(Node, Node)>, Problem> {
        let mut entries = IndexMap::new();
        let mut written = HashSet::new();
        for (key, value) in pairs(children) {
            let typed = name_of(&key)?;
            if key.plain_text() == Some("<<") {
                for (key, value) in merged_maps(&value)?.iter().rev().flat_map(Node::entries) {
                    entries.insert(name_of(key)?.to_owned(), (key.clone(), value.clone()));
                }
                continue;
            }
            let renamed = key.plain_text().and_then(kubectl::key);
            let name = renamed.as_deref().unwrap_or(typed).to_owned();
            if !written.insert(name.clone()) {
                let problem = Problem::at(key.span, format!("`{name}` is given twice, and the last value counts"));
                self.warnings.push(problem.fix("remove one, or start a new list item with `-`"));
            }
            let key = renamed.map(|name| Node::scalar(name, false, key.span)).unwrap_or(key);
            entries.insert(name, (key, value));
        }
        Ok(entries.into_values().collect())
    }
}

/// `exec: ! grep x file` would run the command without its `!`, and `selector: !app` would select everything.
fn lost_tag(span: Span) -> Problem {
    Problem::at(span, "YAML takes the `!` before this for a tag, and drops it").fix("put the whole value in quotes")
}

/// A written key wins over a merged one, wherever each stands.
fn entries_of_scenario(children: Vec<Node>) -> Result<Vec<(Node, Node)>, Problem> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut seen = HashSet::new();
    for (key, value) in pairs(children) {
        let name = name_of(&key)?;
        if key.plain_text().is_some_and(|key| key.starts_with('\u{a0}')) {
            return Err(syntax::no_break_space(key.span));
        }
        if key.plain_text() == Some("<<") {
            merged.extend(merged_maps(&value)?.iter().flat_map(Node::entries).cloned());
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

fn pairs(children: Vec<Node>) -> impl Iterator<Item = (Node, Node)> {
    let mut children = children.into_iter();
    std::iter::from_fn(move || children.next().zip(children.next()))
}

fn name_of(key: &Node) -> Result<&str, Problem> {
    key.text()
        .ok_or_else(|| Problem::at(key.span, "a key must be text").fix("quote a value that starts with `{` or `[`"))
}

/// The maps that a `<<` brings in.
fn merged_maps(value: &Node) -> Result<&[Node], Problem> {
    if value.items().iter().all(|map| matches!(map.content, Content::Map(_))) {
        return Ok(value.items());
    }
    Err(Problem::at(value.span, "`<<` merges maps only").fix("give it an alias of a map"))
}

fn depth(node: &Node) -> usize {
    match &node.content {
        Content::Scalar { .. } => 0,
        Content::List(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Content::Map(entries) => 1 + entries.iter().map(|(_, value)| depth(value)).max().unwrap_or_default(),
    }
}
