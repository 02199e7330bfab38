//! Replaces `$(matrix.…)`, `$(vars.…)` and `$(env.…)` in the parsed tree.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use crate::base::secrets::names::is_secret_name;
use crate::yaml::{Content, MAX_DEPTH, MAX_VALUES, Node, Problem, Source, Span, too_deep};

/// Values by the name of their var or axis.
pub type Values = IndexMap<String, Node>;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\((matrix|vars|env)\.([\w.-]+)\)").expect("a valid pattern"));

/// What looks like a reference, in any brackets.
pub(super) static LOOK_ALIKE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$([({]{1,2})\s*(\w+)\.(([\w-]+)[\w.-]*)\s*[)}]{1,2}").expect("a valid pattern"));

/// Values may refer to other values, but not without end.
const MAX_REFERENCES: usize = 8;

/// Through how many references, and how many lists and maps, a value has been reached.
#[derive(Clone, Copy, Default)]
struct Depth {
    references: usize,
    levels: usize,
}

/// Puts the reference back where a problem quotes the value of a secret variable of the environment.
pub fn without_secret_variables(mut problem: Problem, source: &Source) -> Problem {
    for found in REFERENCE.captures_iter(&source.text).filter(|found| &found[1] == "env" && is_secret_name(&found[2])) {
        if let Ok(value) = std::env::var(&found[2]) {
            problem.message = problem.message.replace(&format!("`{value}`"), &format!("`{}`", &found[0]));
        }
    }
    problem
}

/// What the references of one cell can refer to.
pub struct Scope<'a> {
    pub matrix: &'a Values,
    pub vars: &'a Values,
    /// Names and values read from the environment.
    pub environment: &'a RefCell<Vec<(String, String)>>,
    /// How many values references have brought into this cell.
    pub values: &'a Cell<usize>,
}

impl Scope<'_> {
    /// A copy of the tree with every reference in it replaced.
    pub fn resolve(&self, node: &Node) -> Result<Node, Problem> {
        self.resolve_at(node, Depth::default())
    }

    fn resolve_at(&self, node: &Node, depth: Depth) -> Result<Node, Problem> {
        if depth.levels > MAX_DEPTH {
            return Err(too_deep(node.span).fix("use fewer references to references"));
        }
        if depth.references > 0 {
            self.values.set(self.values.get() + crate::yaml::weight(node.text().unwrap_or_default()));
            if self.values.get() > MAX_VALUES {
                return Err(Problem::at(node.span, format!("references expand to over {MAX_VALUES} values"))
                    .fix("use fewer references to references"));
            }
        }
        let content = match &node.content {
            Content::Scalar { text, .. } if text.contains('$') => {
                self.refuse_near_miss(text, node.span)?;
                return self.replace(node, text, depth);
            }
            Content::Scalar { .. } => return Ok(node.clone()),
            Content::List(items) => {
                let items = items.iter().filter_map(|item| self.unless_unset(item, depth).transpose());
                Content::List(items.collect::<Result<_, _>>()?)
            }
            Content::Map(entries) => {
                let mut resolved = Vec::with_capacity(entries.len());
                for (key, value) in entries {
                    if let Some(value) = self.unless_unset(value, depth)? {
                        resolved.push((self.resolve_at(key, depth)?, value));
                    }
                }
                Content::Map(resolved)
            }
        };
        Ok(Node { span: node.span, content })
    }

    /// Resolves a value, or gives `None` to unset its key. A reference to null does that, and a typed null stays.
    fn unless_unset(&self, node: &Node, depth: Depth) -> Result<Option<Node>, Problem> {
        let resolved = self.resolve_at(node, Depth { levels: depth.levels + 1, ..depth })?;
        Ok((node.is_null() || !resolved.is_null()).then_some(resolved))
    }

    /// A mistyped reference would reach a shell, which runs it as a command and puts nothing in its place.
    fn refuse_near_miss(&self, text: &str, span: Span) -> Result<(), Problem> {
        for found in LOOK_ALIKE.captures_iter(text).filter(|found| !REFERENCE.is_match(&found[0])) {
            let (whole, [bracket, word, path, name]) = found.extract();
            let word = word.to_lowercase();
            let is_like = |source: &str| {
                strsim::damerau_levenshtein(&word, source) <= 1 || (word.len() > 3 && word.starts_with(&source[..3]))
            };
            let source = match () {
                () if is_like("vars") && self.vars.contains_key(name) => "vars",
                () if is_like("matrix") && self.matrix.contains_key(name) => "matrix",
                // `${env.NAME}` is the syntax of many other programs, whose files a scenario may hold.
                () if is_like("env") && bracket == "(" && !path.contains(char::is_lowercase) => "env",
                () => continue,
            };
            return Err(
                Problem::at(span, format!("`{whole}` is not a reference")).fix(format!("write `$({source}.{path})`"))
            );
        }
        Ok(())
    }

    fn replace(&self, node: &Node, text: &str, depth: Depth) -> Result<Node, Problem> {
        let mut replaced = String::new();
        let mut done = 0;
        for reference in REFERENCE.captures_iter(text) {
            let whole = reference.get_match();
            let value = self.look_up(&reference[1], &reference[2], node.span, depth)?;
            if whole.len() == text.len() {
                return Ok(value);
            }
            let inside = value.text().filter(|_| !value.is_null()).ok_or_else(|| {
                Problem::at(node.span, format!("`{}` is {} and cannot stand inside text", whole.as_str(), value.flow()))
                    .fix("refer to one of its keys, or use it as the whole value")
            })?;
            replaced += &text[done..whole.start()];
            replaced += inside;
            done = whole.end();
        }
        if done == 0 {
            return Ok(node.clone());
        }
        Ok(Node::scalar(replaced + &text[done..], false, node.span))
    }

    fn look_up(&self, source: &str, path: &str, span: Span, depth: Depth) -> Result<Node, Problem> {
        if depth.references == MAX_REFERENCES {
            return Err(Problem::at(span, format!("`$({source}.{path})` leads back to itself"))
                .fix("give one of these values directly"));
        }
        let (values, what) = match source {
            "matrix" => (self.matrix, "axis"),
            "vars" => (self.vars, "var"),
            _ => {
                let value = std::env::var(path).map_err(|_| {
                    Problem::at(span, format!("the environment variable {path} is not set"))
                        .fix("set it, or use a var, which has a default and follows --set")
                })?;
                self.environment.borrow_mut().push((path.to_owned(), value.clone()));
                return Ok(Node::scalar(value, false, span));
            }
        };
        let mut keys = path.split('.');
        let name = keys.next().unwrap_or_default();
        let unknown = || Problem::unknown(what, name, values.keys().map(String::as_str)).or_at(span);
        let mut value = self
            .resolve_at(values.get(name).ok_or_else(unknown)?, Depth { references: depth.references + 1, ..depth })?;
        for key in keys {
            value = value.get(key).ok_or_else(|| Problem::unknown("key", key, value.keys()).or_at(span))?.clone();
        }
        // What came from the command line has no span of its own.
        Ok(if value.span == Span::default() { value.placed_at(span) } else { value })
    }
}
