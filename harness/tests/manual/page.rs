//! A page of the manual: its headings, its links and its examples.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Page {
    /// Its path in the repository.
    pub path: String,
    pub text: String,
}

/// A heading, and what follows it up to the next one.
pub struct Section {
    pub title: String,
    pub anchor: String,
    pub body: Range<usize>,
}

impl Page {
    pub fn read(path: &str) -> Self {
        Self { path: path.to_owned(), text: std::fs::read_to_string(repository().join(path)).unwrap() }
    }

    pub fn all() -> Vec<Self> {
        let files = std::fs::read_dir(repository().join("docs")).unwrap();
        let mut paths: Vec<_> = files.map(|file| format!("docs/{}", file.unwrap().file_name().display())).collect();
        paths.retain(|path| path.ends_with(".md"));
        paths.sort();
        paths.extend(["README.md", "CONTRIBUTING.md", "reports/README.md"].map(String::from));
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn events(&self) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter()
    }

    pub fn sections(&self) -> Vec<Section> {
        let mut sections: Vec<Section> = Vec::new();
        let mut title = String::new();
        for (event, place) in self.events() {
            match event {
                Event::Start(Tag::Heading { .. }) => title.clear(),
                Event::Text(text) | Event::Code(text) => title += &text,
                Event::End(TagEnd::Heading(_)) => {
                    if let Some(previous) = sections.last_mut() {
                        previous.body.end = place.start;
                    }
                    let namesakes = sections.iter().filter(|section| anchor_of(&section.title) == anchor_of(&title));
                    let anchor = match namesakes.count() {
                        0 => anchor_of(&title),
                        count => format!("{}-{count}", anchor_of(&title)),
                    };
                    sections.push(Section { title: title.clone(), anchor, body: place.end..self.text.len() });
                }
                _ => {}
            }
        }
        sections
    }

    pub fn section_at(&self, offset: usize) -> Section {
        self.sections().into_iter().find(|section| section.body.contains(&offset)).unwrap()
    }

    /// Whether the section's first block is a paragraph.
    pub fn opens_with_prose(&self, section: &Section) -> bool {
        let first = self.events().find(|(_, place)| place.start >= section.body.start);
        matches!(first, Some((Event::Start(Tag::Paragraph), _)))
    }

    /// Where each link and each picture leads, unless that is another site.
    pub fn links(&self) -> Vec<String> {
        let targets = self.events().filter_map(|(event, _)| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
            _ => None,
        });
        targets.filter(|target| !target.contains("://")).collect()
    }

    /// The YAML examples in this part of the page. tests/typed.rs gives each of them to `hopcheck check`.
    pub fn examples(&self, part: Range<usize>) -> Vec<Value> {
        let events: Vec<_> = self.events().filter(|(_, place)| part.contains(&place.start)).collect();
        let examples = events.windows(2).filter_map(|pair| match pair {
            [(Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _), (Event::Text(text), _)] => {
                (&**language == "yaml").then_some(text)
            }
            _ => None,
        });
        examples.map(|text| serde_saphyr::from_str(text).unwrap_or_else(|why| panic!("{}: {why}", self.path))).collect()
    }
}

/// The anchor that GitHub gives a heading.
fn anchor_of(title: &str) -> String {
    let kept = title.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
