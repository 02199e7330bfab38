//! Files that users type, and errors that point into them.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource};
use parking_lot::RwLock;

use super::{Node, Span};
use crate::base::secrets;
use crate::base::text::clipped;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Generated JSON may be one line of megabytes. A longer line than this is not shown, and a message is cut there.
const LONGEST_SHOWN: usize = 1000;

/// What is wrong, where, and how to put it right.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub message: String,
    pub span: Option<Span>,
    pub fix: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, fix: None }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).or_at(span)
    }

    pub fn or_at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    pub fn fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    /// A name that is not among the `known` ones.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let fix = match nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.is_empty() => format!("no {what} is defined here"),
            None => format!("use one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown {what} `{name}`")).fix(fix)
    }
}

/// The known name that this one is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known.into_iter().map(|k| (strsim::jaro_winkler(&name, &k.to_lowercase()), k));
    let best = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, known)| known)
}

/// A problem rendered with its file, ready to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl From<Problem> for Invalid {
    fn from(problem: Problem) -> Self {
        match problem.fix {
            Some(fix) => Self(format!("{}\n  help: {fix}", problem.message)),
            None => Self(problem.message),
        }
    }
}

/// The text of a YAML file, kept so that a problem can be shown in it.
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Other files, each with the number that is added to its spans.
    included: RwLock<Vec<(usize, Arc<Source>)>>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { path: path.into(), text, included: RwLock::default() }
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let (source, is_whole) = Self::read_lossy(path)?;
        if is_whole { Ok(source) } else { Err(not_text(path)) }
    }

    /// As `read`, but bytes that are no text become U+FFFD, as they do to kubectl. It says whether there were none.
    pub fn read_lossy(path: &Path) -> Result<(Self, bool), Problem> {
        let mut bytes = Vec::new();
        // A pipe or a device does not tell its size.
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        let size = read.map_err(|error| unreadable(path, &error).fix("check the path and its permissions"))?;
        if size as u64 > MAX_FILE_BYTES {
            return Err(unreadable(path, &"it is larger than 16 MiB").fix("split it into several files"));
        }
        let (text, is_whole) = decode(&bytes);
        // The parser would take a NUL for the end of the file and drop the rest.
        if text.contains('\0') { Err(not_text(path)) } else { Ok((Self::new(path, &text), is_whole)) }
    }

    /// The documents by the rules of scenarios. `manifest` has those of kubectl.
    pub fn documents(&self) -> Result<Vec<Node>, Invalid> {
        super::parse::documents(&self.text, 0).map_err(|problem| self.explain(problem))
    }

    /// The documents of another file, with spans of their own that this source can explain.
    pub fn include(&self, other: Source) -> Result<Vec<Node>, Problem> {
        let other = Arc::new(other);
        let mut included = self.included.write();
        let offset = included.last().map_or(self.text.len(), |(offset, last)| offset + last.text.len()) + 2;
        included.push((offset, other.clone()));
        drop(included);
        super::parse::documents(&other.text, offset)
    }

    /// As `include`, for a file that every cell reads. It keeps the spans that it had for the first.
    pub fn include_once(&self, other: Source) -> Result<Vec<Node>, Problem> {
        let is_same = |file: &Source| file.path == other.path && file.text == other.text;
        let known = self.included.read().iter().find(|(_, file)| is_same(file)).map(|(offset, _)| *offset);
        match known {
            Some(offset) => super::parse::documents(&other.text, offset),
            None => self.include(other),
        }
    }

    /// The included file that holds this span, and its offset.
    fn included_at(&self, span: Span) -> Option<(usize, Arc<Source>)> {
        self.included.read().iter().rfind(|(offset, _)| *offset <= span.start).cloned()
    }

    /// Resolves a path, which is relative to the file in which it was typed.
    pub fn beside(&self, path: &str, typed_at: Span) -> PathBuf {
        let included = self.included_at(typed_at);
        let file = included.as_ref().map_or(self, |(_, file)| file);
        file.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// The line and the column of a character, each from 1.
    fn place_of(&self, character: usize) -> (usize, usize) {
        let before = self.text.chars().take(character);
        before.fold((1, 1), |(line, column), letter| if letter == '\n' { (line + 1, 1) } else { (line, column + 1) })
    }

    /// A problem on one line, with its place and none of the file's text, which may be a Secret's.
    pub fn mention(&self, problem: Problem) -> String {
        let (line, column) = self.place_of(problem.span.unwrap_or_default().start);
        let fix = problem.fix.map_or(String::new(), |fix| format!("; {fix}"));
        format!("{}:{line}:{column}: {}{fix}", self.path.display(), clipped(&problem.message, LONGEST_SHOWN))
    }

    /// Renders a problem with the line that its span points at.
    pub fn explain(&self, problem: Problem) -> Invalid {
        let name = self.path.display().to_string();
        let Some(span) = problem.span else {
            return Problem { message: format!("{name}: {}", problem.message), ..problem }.into();
        };
        if let Some((offset, file)) = self.included_at(span) {
            return file.explain(Problem {
                span: Some(Span { start: span.start - offset, end: span.end - offset }),
                ..problem
            });
        }
        let byte = |at| self.text.char_indices().nth(at).map_or(self.text.len(), |(byte, _)| byte);
        let start = byte(span.start);
        let (line, column) = self.place_of(span.start);
        let line_end = self.text[start..].find('\n').map_or(self.text.len(), |n| start + n);
        let end = byte(span.end).clamp(start, line_end);
        let (mut text, mut message) = (self.text.clone(), problem.message);
        // Errors and warnings end up in the logs of CI. The stars take as many bytes, so that no place moves.
        for secret in secrets::in_typed_text(&self.text) {
            if secret.start <= start && end <= secret.end {
                message =
                    message.replace(&format!("`{}`", secrets::shapes::unquoted(&self.text[start..end])), "a secret");
            }
            let value = &self.text[secret.clone()];
            let stars: String = value.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect();
            text.replace_range(secret, &stars);
        }
        let message = format!("{name}:{line}:{column}: {}", clipped(&message, LONGEST_SHOWN));
        if text.lines().skip(line.saturating_sub(2)).take(3).any(|shown| shown.len() > LONGEST_SHOWN) {
            return Problem { message, span: None, fix: problem.fix }.into();
        }
        let mut diagnostic = MietteDiagnostic::new(message).with_label(LabeledSpan::underline(start..end));
        diagnostic.help = problem.fix;
        let report = miette::Report::new(diagnostic).with_source_code(NamedSource::new(name, text));
        let mut rendered = String::new();
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::none()).with_wrap_lines(false);
        match handler.render_report(&mut rendered, report.as_ref()) {
            Ok(()) => Invalid(rendered.trim().trim_start_matches("x ").to_owned()),
            Err(_) => Invalid(report.to_string()),
        }
    }
}

fn unreadable(path: &Path, why: &dyn fmt::Display) -> Problem {
    Problem::new(format!("cannot read {}: {why}", path.display()))
}

fn not_text(path: &Path) -> Problem {
    unreadable(path, &"it is not UTF-8 or UTF-16 text").fix("save it as UTF-8")
}

/// The text, and whether every byte was part of a character.
fn decode(bytes: &[u8]) -> (String, bool) {
    let unit: fn([u8; 2]) -> u16 = match bytes.get(..2) {
        Some([0xff, 0xfe]) => u16::from_le_bytes,
        Some([0xfe, 0xff]) => u16::from_be_bytes,
        _ => return (String::from_utf8_lossy(bytes).into_owned(), std::str::from_utf8(bytes).is_ok()),
    };
    let (pairs, rest) = bytes.as_chunks::<2>();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    let text = String::from_utf16_lossy(&units) + if rest.is_empty() { "" } else { "\u{fffd}" };
    (text, rest.is_empty() && String::from_utf16(&units).is_ok())
}
