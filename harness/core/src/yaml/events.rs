//! What every parser hands to the builder of the tree.

use super::{Problem, Span};

pub const MAX_DEPTH: usize = 100;

/// An anchor is a number, and 0 stands for none.
pub enum Event {
    /// The tag is spelled as it is usually typed: `!!str` for one of YAML's own, and `!name` for any other.
    Scalar {
        text: String,
        is_plain: bool,
        tag: Option<String>,
        anchor: usize,
    },
    Alias(usize),
    /// The start of a list or of a map.
    Start {
        anchor: usize,
    },
    ListEnd,
    MapEnd,
}

/// The events of a file, as far as it has been parsed.
#[derive(Default)]
pub struct Events {
    pub list: Vec<(Event, Span)>,
    /// Every quote and bracket before this place is known to be closed as it should be.
    pub sound_until: usize,
    /// Where text starts that kubectl passes over.
    pub ignored: Vec<Span>,
    depth: usize,
}

impl Events {
    /// Too much nesting stops a parser here, since its time grows with the square of the depth.
    pub fn push(&mut self, event: Event, span: Span) -> Result<(), Problem> {
        match event {
            Event::Start { .. } if self.depth == MAX_DEPTH => return Err(too_deep(span)),
            Event::Start { .. } => self.depth += 1,
            Event::ListEnd | Event::MapEnd => self.depth -= 1,
            Event::Scalar { .. } | Event::Alias(_) => {}
        }
        self.list.push((event, span));
        Ok(())
    }

    /// Goes back to the end of a document, at which there were this many events.
    pub fn rewind(&mut self, count: usize) {
        self.list.truncate(count);
        self.depth = 0;
    }
}

pub fn too_deep(span: Span) -> Problem {
    Problem::at(span, format!("nested more than {MAX_DEPTH} levels deep")).fix("check the indentation and brackets")
}

/// Turns places in bytes into places in characters. It is quick when each is near the last.
pub struct Places<'a> {
    text: &'a str,
    byte: usize,
    character: usize,
}

impl<'a> Places<'a> {
    /// `offset` is the place of the text's first character.
    pub fn new(text: &'a str, offset: usize) -> Self {
        Self { text, byte: 0, character: offset }
    }

    pub fn at(&mut self, byte: usize) -> usize {
        let byte = self.text.floor_char_boundary(byte);
        if byte >= self.byte {
            self.character += self.text[self.byte..byte].chars().count();
        } else {
            self.character -= self.text[byte..self.byte].chars().count();
        }
        self.byte = byte;
        self.character
    }

    pub fn span(&mut self, start: usize, end: usize) -> Span {
        Span { start: self.at(start), end: self.at(end) }
    }
}
