//! Which quotes a place in a shell script stands in.

use std::sync::LazyLock;

use regex::Regex;

use crate::yaml::{Content, Node};

static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^<<-?\s*(['"\\]?)(\w+)['"]?"#).expect("a valid pattern"));

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    /// A variable is expanded here, and not split into words. So it is in a here-document and in arithmetic.
    Double,
    Single,
    /// No variable can be expanded here: it is in a here-document whose word is quoted.
    Literal,
}

/// The part of a command that a shell reads as code: the line, or what follows `-c` in a list that starts a shell.
pub fn script_of(command: &Node) -> Option<&Node> {
    let Content::List(words) = &command.content else { return Some(command) };
    let is_shell = |word: &Node| {
        word.text()
            .and_then(|path| path.rsplit('/').next())
            .is_some_and(|name| ["sh", "ash", "bash", "dash", "zsh"].contains(&name))
    };
    let is_flag = |word: &Node| {
        word.text().is_some_and(|flag| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c'))
    };
    words.iter().skip_while(|word| !is_shell(word)).skip_while(|word| !is_flag(word)).nth(1)
}

/// The quoting at this byte. It follows quotes, comments, substitutions and here-documents, and no more of a shell's
/// grammar. A mistake can put a variable in the wrong quotes, and cannot make its value run.
pub fn quoting_at(script: &str, place: usize) -> Quoting {
    // What has been opened and not closed, each with the text that closes it.
    let mut open: Vec<(Quoting, &str)> = Vec::new();
    // The here-documents whose bodies start on the next line, each with its word.
    let mut documents: Vec<(Quoting, &str)> = Vec::new();
    let mut at = 0;
    loop {
        let (quoting, closer) = open.last().copied().unwrap_or((Quoting::None, ""));
        let rest = &script[at..];
        let Some(next) = rest.chars().next().filter(|_| at < place) else { return quoting };
        let is_bare = quoting == Quoting::None;
        let mut opens = |quoting, opener: &str, closer| {
            open.push((quoting, closer));
            opener.len()
        };
        at += match next {
            _ if !closer.is_empty() && rest.starts_with(closer) => open.pop().map_or(0, |(_, closer)| closer.len()),
            _ if quoting == Quoting::Single => next.len_utf8(),
            '\\' => rest.chars().take(2).map(char::len_utf8).sum(),
            '$' if rest.starts_with("$((") => opens(Quoting::Double, "$((", "))"),
            '$' if rest.starts_with("$(") => opens(Quoting::None, "$(", ")"),
            '`' => opens(Quoting::None, "`", "`"),
            '(' if is_bare || closer == "))" => opens(quoting, "(", ")"),
            '"' if is_bare => opens(Quoting::Double, "\"", "\""),
            '\'' if is_bare => opens(Quoting::Single, "'", "'"),
            '#' if is_bare
                && script[..at].chars().next_back().is_none_or(|before| before.is_whitespace() || before == ';') =>
            {
                rest.find('\n').unwrap_or(rest.len())
            }
            '<' if is_bare && rest.starts_with("<<<") => "<<<".len(),
            '<' if is_bare && let Some(found) = HERE_DOCUMENT.captures(rest) => {
                let (whole, [quote, word]) = found.extract();
                documents.push((if quote.is_empty() { Quoting::Double } else { Quoting::Literal }, word));
                whole.len()
            }
            '\n' if is_bare => {
                let mut length = 1;
                for (quoting, word) in documents.drain(..) {
                    length += length_of_body(&rest[length..], word);
                    if place < at + length {
                        return quoting;
                    }
                }
                length
            }
            _ => next.len_utf8(),
        };
    }
}

/// The bytes up to the end of the line that closes a here-document.
fn length_of_body(text: &str, word: &str) -> usize {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        length += line.len();
        if line.trim() == word {
            break;
        }
    }
    length
}
