//! The references whose values are known only once the cluster runs: `$(saved.NAME)`, `$(node.ip)` and
//! `$(nodes.NAME.ip)`.
//!
//! A scenario is loaded with them still in place. A step or a check that has one is read again when it is due.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::shell::{self, Quoting};
use crate::yaml::{Content, Node, Problem};

/// The address of the node that a command, a setting or a file is on.
pub const OWN_ADDRESS: &str = "node.ip";

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\(((?:saved|nodes)\.[\w.-]+|node\.ip)\)").expect("a valid pattern"));

pub fn saved(name: &str) -> String {
    format!("saved.{name}")
}

pub fn address_of(node: &str) -> String {
    format!("nodes.{node}.ip")
}

/// Each reference in the text: its place, and what stands between its brackets.
pub fn references(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    REFERENCE.captures_iter(text).map(|found| (found.get_match().range(), found.extract::<1>().1[0]))
}

pub fn is_in(text: &str) -> bool {
    text.contains("$(") && REFERENCE.is_match(text)
}

/// What references stand for at one moment. A value goes in as text, and is never searched for further references.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    /// The values by what stands between the brackets.
    pub known: &'a HashMap<String, String>,
    /// The node that `$(node.ip)` means. With none, that reference stays as it is.
    pub node: Option<&'a str>,
}

impl Bindings<'_> {
    pub fn text(self, text: &str) -> Result<String, Problem> {
        self.replace(text, |_, _, value| Ok(value.to_owned()))
    }

    /// The tree with its references replaced. Every value is quoted, so that none becomes a number or null.
    pub fn tree(self, tree: &Node) -> Result<Node, Problem> {
        self.walk(tree, false)
    }

    /// As `tree`, where the key `regex` holds a pattern. There a value matches only itself.
    pub fn tree_with_patterns(self, tree: &Node) -> Result<Node, Problem> {
        self.walk(tree, true)
    }

    /// As `tree`, for a command. A shell gets a saved text in a variable, and so never reads it as code.
    pub fn command(self, command: &Node) -> Result<Node, Problem> {
        let script = shell::script_of(command);
        let bind = |word: &Node| match word.text().filter(|text| is_in(text)) {
            Some(text) if script.is_some_and(|script| std::ptr::eq(script, word)) => {
                Ok(Node::scalar(self.script(text).map_err(|problem| problem.or_at(word.span))?, false, word.span))
            }
            _ => self.tree(word),
        };
        let Content::List(words) = &command.content else { return bind(command) };
        Ok(Node { span: command.span, content: Content::List(words.iter().map(bind).collect::<Result<_, _>>()?) })
    }

    fn script(self, script: &str) -> Result<String, Problem> {
        let mut assignments = String::new();
        let body = self.replace(script, |start, reference, value| {
            // An address means the same in any quotes.
            let Some(name) = reference.strip_prefix("saved.") else { return Ok(value.to_owned()) };
            let variable = format!("saved{start}_{}", name.replace('-', "_"));
            let quoted = shlex::try_quote(value).map_err(|error| Problem::new(format!("`$({reference})`: {error}")))?;
            assignments += &format!("{variable}={quoted}; ");
            match shell::quoting_at(script, start) {
                Quoting::None => Ok(format!("\"${{{variable}}}\"")),
                Quoting::Double => Ok(format!("${{{variable}}}")),
                Quoting::Single => Ok(format!("'\"${{{variable}}}\"'")),
                Quoting::Literal => {
                    Err(Problem::new(format!("`$({reference})` cannot stand in a quoted here-document"))
                        .fix("remove the quotes from the word after `<<`"))
                }
            }
        })?;
        Ok(assignments + &body)
    }

    fn walk(self, tree: &Node, has_patterns: bool) -> Result<Node, Problem> {
        let content = match &tree.content {
            Content::Scalar { text, .. } if is_in(text) => Content::Scalar { text: self.text(text)?, plain: false },
            Content::Scalar { .. } => return Ok(tree.clone()),
            Content::List(items) => {
                Content::List(items.iter().map(|item| self.walk(item, has_patterns)).collect::<Result<_, _>>()?)
            }
            Content::Map(entries) => {
                let bind = |(key, value): &(Node, Node)| {
                    let value = match value.text().filter(|_| has_patterns && key.text() == Some("regex")) {
                        Some(regex) => {
                            let bound =
                                self.replace(regex, |_, _, value| Ok(format!("(?:{})", regex::escape(value))))?;
                            Node::scalar(bound, false, value.span)
                        }
                        None => self.walk(value, has_patterns)?,
                    };
                    Ok((key.clone(), value))
                };
                Content::Map(entries.iter().map(bind).collect::<Result<_, Problem>>()?)
            }
        };
        Ok(Node { span: tree.span, content })
    }

    /// `spell` is given where each reference starts, the reference and its value, and gives what takes its place.
    fn replace(
        self,
        text: &str,
        mut spell: impl FnMut(usize, &str, &str) -> Result<String, Problem>,
    ) -> Result<String, Problem> {
        let mut replaced = String::new();
        let mut done = 0;
        for (place, reference) in references(text) {
            let value = match (reference, self.node) {
                (OWN_ADDRESS, None) => continue,
                (OWN_ADDRESS, Some(node)) => self.known.get(&address_of(node)),
                _ => self.known.get(reference),
            };
            let value = value.ok_or_else(|| Problem::new(format!("`$({reference})` is not known")))?;
            replaced += &text[done..place.start];
            replaced += &spell(place.start, reference, value)?;
            done = place.end;
        }
        Ok(replaced + &text[done..])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::values::{Command, Pattern};
    use crate::yaml::{Source, Span, read};

    const AWKWARD: &str = "a  'b' \"c\" $(echo d) `echo e` $HOME * \\ ;\n$(node.ip) (";

    fn with<T>(value: &str, bind: impl FnOnce(Bindings<'_>) -> T) -> T {
        let known = [(saved("x"), value.to_owned()), (address_of("server-1"), "192.0.2.1".to_owned())].into();
        bind(Bindings { known: &known, node: Some("server-1") })
    }

    fn parse(text: &str) -> Node {
        Source::new("test.yaml", text).documents().unwrap().remove(0)
    }

    fn printed_by(command: &Node) -> String {
        let Command(words) = read(&with(AWKWARD, |bindings| bindings.command(command)).unwrap()).unwrap();
        String::from_utf8(std::process::Command::new(&words[0]).args(&words[1..]).output().unwrap().stdout).unwrap()
    }

    #[test]
    fn a_shell_gets_saved_text_as_one_word_whatever_quotes_it_stands_in() {
        for script in [
            "printf %s $(saved.x)",
            "printf %s \"$(saved.x)\"",
            "printf %s '$(saved.x)'",
            "# it's a comment\nprintf %s $(saved.x)",
            ": \\' \"'\" '\"'; printf %s $(saved.x)",
            "printf %s \"$(printf %s $(saved.x))\"",
            "printf %s \"$(printf %s '$(saved.x)')\"",
            "printf %s \"`printf %s $(saved.x)`\"",
            "head -c -1 <<END\n$(saved.x)\nEND",
            ": <<'END'\nit's\nEND\nprintf %s $(saved.x)",
        ] {
            assert_eq!(printed_by(&Node::scalar(script, false, Span::default())), AWKWARD, "{script}");
        }
        assert_eq!(printed_by(&parse("[printf, '%s', $(saved.x)]")), AWKWARD);
        assert_eq!(printed_by(&parse("[sh, -ec, 'printf %s $(saved.x)']")), AWKWARD);
        assert_eq!(printed_by(&parse("printf %s '$(node.ip)'")), "192.0.2.1");
    }

    #[test]
    fn saved_text_becomes_no_number_no_null_and_no_regex() {
        for text in ["7", "null", "true", "[a]"] {
            let bound = with(text, |bindings| bindings.tree(&parse("a: $(saved.x)"))).unwrap();
            assert_eq!(bound.as_manifest(), json!({"a": text}));
        }
        let bound = with("a.c(", |bindings| bindings.tree_with_patterns(&parse("regex: '^$(saved.x)+$'"))).unwrap();
        let pattern: Pattern = read(&bound).unwrap();
        assert!(pattern.matches("a.c(a.c(") && !pattern.matches("abc("));
    }
}
