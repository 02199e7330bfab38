//! The parts of the manual that are made from the schema. Each stands between `<!-- generated: WHAT -->` and
//! `<!-- end -->`, where WHAT is one of these:
//!
//! - `verb NAME...` or `check NAME...`: the keys of that verb or check. Several names must have the same keys.
//! - `keys MAP`: the keys of a map, by the name of its Rust type.
//! - `verbs` or `checks`: a list of them all, with links to their sections.

use std::ops::Range;

use regex::Regex;

use crate::page::{Page, Section};
use crate::schema::{CHECK, Key, STEP, Schema, Type, in_words};

/// A table leaves out the keys that it shares with an earlier one of its page, if there are at least this many.
const FEWEST_SHARED_KEYS: usize = 3;

pub struct Block<'a> {
    pub page: &'a Page,
    pub section: Section,
    /// The first word of WHAT, and the others.
    sort: &'a str,
    names: Vec<&'a str>,
    /// The place of the text between the two comments.
    content: Range<usize>,
}

pub struct Tables<'a> {
    schema: &'a Schema,
    blocks: Vec<Block<'a>>,
}

impl<'a> Tables<'a> {
    pub fn new(schema: &'a Schema, pages: &'a [Page]) -> Self {
        let comments = Regex::new(r"(?ms)^<!-- generated: (\w+)([\w -]*) -->\n(.*?)^<!-- end -->").unwrap();
        let mut blocks = Vec::new();
        for page in pages {
            for found in comments.captures_iter(&page.text) {
                let [sort, names, content] = [1, 2, 3].map(|group| found.get(group).unwrap());
                blocks.push(Block {
                    page,
                    section: page.section_at(sort.start()),
                    sort: sort.as_str(),
                    names: names.as_str().split_whitespace().collect(),
                    content: content.range(),
                });
            }
        }
        Self { schema, blocks }
    }

    /// The block of the verb or the check of this name.
    pub fn block_of(&self, sort: &str, name: &str) -> Option<&Block<'a>> {
        self.blocks.iter().find(|block| block.sort == sort && block.names.contains(&name))
    }

    /// The block that has the keys of this map. The keys of a check are the list of all checks.
    pub fn block_of_map(&self, map: &str) -> Option<&Block<'a>> {
        let of_sort = |sort: &str| {
            let mut blocks = self.blocks.iter().filter(|block| block.sort == sort);
            blocks.find(|block| self.subject(block) == Some(Type::Keys(map.to_owned())))
        };
        match map {
            CHECK => self.blocks.iter().find(|block| block.sort == "checks"),
            _ => ["keys", "verb", "check"].into_iter().find_map(of_sort),
        }
    }

    /// The page's text, with each of its blocks as the schema has it now.
    pub fn refreshed(&self, page: &Page) -> String {
        let mut text = page.text.clone();
        for block in self.blocks.iter().rev().filter(|block| block.page.path == page.path) {
            text.replace_range(block.content.clone(), &format!("\n{}\n\n", self.content_of(block)));
        }
        text
    }

    /// The type whose keys a block shows. A list of verbs or checks has none.
    fn subject(&self, block: &Block<'_>) -> Option<Type> {
        let all = match block.sort {
            "keys" => return Some(Type::Keys(block.names[0].to_owned())),
            "verb" => self.schema.verbs(),
            "check" => self.schema.checks(),
            _ => return None,
        };
        let type_of = |name: &str| {
            let key = all.iter().find(|key| key.name == name);
            &key.unwrap_or_else(|| panic!("{}: there is no {} `{name}`", block.page.path, block.sort)).kind
        };
        let first = type_of(block.names[0]);
        assert!(block.names.iter().all(|name| type_of(name) == first), "{:?} have different keys", block.names);
        Some(first.clone())
    }

    fn content_of(&self, block: &Block<'_>) -> String {
        match (block.sort, self.subject(block)) {
            (_, Some(Type::Keys(map))) if self.has_own_table(block, &map) => self.table_of_keys(block, &map),
            (_, Some(kind)) => {
                let article = if matches!(kind, Type::OneOf(_)) { "" } else { "a " };
                format!("`{}` takes {article}{}.", block.names[0], self.words_for(&kind, block.page))
            }
            ("verbs", _) => self.list(block.page, "verb", "| Verb | What it does |", self.schema.verbs()),
            ("checks", _) => self.list(block.page, "check", "| Check | What it does |", self.schema.checks()),
            (sort, _) => panic!("{}: `{sort}` is nothing that can be generated", block.page.path),
        }
    }

    /// A check that takes only a pattern refers to the table of patterns.
    fn has_own_table(&self, block: &Block<'_>, map: &str) -> bool {
        block.sort == "keys" || !self.blocks.iter().any(|other| other.sort == "keys" && other.names == [map])
    }

    fn list(&self, page: &Page, sort: &str, heading: &str, keys: &[Key]) -> String {
        let rows = keys.iter().map(|key| {
            let name = link(&format!("`{}`", key.name), self.block_of(sort, &key.name), page);
            format!("\n| {name} | {} |", key.description)
        });
        format!("{heading}\n| --- | --- |{}", rows.collect::<String>())
    }

    fn keys_of(&self, map: &str) -> &[Key] {
        let skipped = if map == STEP { self.schema.verbs().len() } else { 0 };
        &self.schema.maps.get(map).unwrap_or_else(|| panic!("the schema has no map {map}")).keys[skipped..]
    }

    /// The first earlier block of the page that has many of these keys, and the keys that it has.
    fn shared_keys<'k>(&self, block: &Block<'_>, keys: &'k [Key]) -> Option<(&Block<'a>, Vec<&'k Key>)> {
        let is_earlier =
            |other: &&Block<'_>| other.page.path == block.page.path && other.content.start < block.content.start;
        // Checks are alike by design. Two verbs that happen to be so are easier to read apart.
        self.blocks.iter().filter(is_earlier).filter(|other| other.sort == "check").find_map(|other| {
            let Type::Keys(map) = self.subject(other)? else { return None };
            let shared: Vec<_> = keys.iter().filter(|key| self.keys_of(&map).contains(key)).collect();
            (shared.len() >= FEWEST_SHARED_KEYS).then_some((other, shared))
        })
    }

    fn table_of_keys(&self, block: &Block<'_>, map: &str) -> String {
        let keys = self.keys_of(map);
        if keys.is_empty() {
            return format!("`{}` has no keys.", block.names[0]);
        }
        let (earlier, shared) = self.shared_keys(block, keys).unzip();
        let shared = shared.unwrap_or_default();
        let rows: String = keys.iter().filter(|key| !shared.contains(key)).map(|key| self.row(key, block)).collect();
        let mut paragraphs = Vec::new();
        if !rows.is_empty() {
            paragraphs.push(format!("| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |{rows}"));
        }
        if let Some(earlier) = earlier {
            let names = listed(shared.iter().map(|key| key.name.as_str()), "and");
            let place = link(&format!("`{}`", earlier.names[0]), Some(earlier), block.page);
            paragraphs.push(format!("The keys {names} are as for {place}."));
        }
        if let Some(key) = &self.schema.maps[map].shorthand {
            paragraphs.push(format!("The value of `{key}` may stand alone, in place of the map."));
        }
        paragraphs.join("\n\n")
    }

    fn row(&self, key: &Key, block: &Block<'_>) -> String {
        let default = if key.is_required { "required" } else { key.default.as_deref().unwrap_or_default() };
        format!("\n| `{}` | {} | {default} | {} |", key.name, self.words_for(&key.kind, block.page), key.description)
    }

    fn words_for(&self, kind: &Type, page: &Page) -> String {
        match kind {
            Type::Plain(name) => name.clone(),
            Type::OneOf(words) => listed(words.iter().map(String::as_str), "or"),
            Type::Keys(map) => link(&in_words(map), self.block_of_map(map), page),
            Type::List(item) => format!("list of {}", self.plural_for(item, page)),
            Type::OneOrMany(item) => format!("{}, or a list", self.words_for(item, page)),
            Type::MapOf(item) => format!("map of {}", self.plural_for(item, page)),
            Type::OrPath(inner) => format!("{}, or a path", self.words_for(inner, page)),
        }
    }

    fn plural_for(&self, kind: &Type, page: &Page) -> String {
        let singular = match kind {
            Type::Keys(map) => in_words(map),
            _ => self.words_for(kind, page),
        };
        let plural = if singular.ends_with('s') || singular == "text" { singular } else { singular + "s" };
        match kind {
            Type::Keys(map) => link(&plural, self.block_of_map(map), page),
            _ => plural,
        }
    }
}

/// The text, as a link from this page to the block's section if there is one.
fn link(text: &str, to: Option<&Block<'_>>, from: &Page) -> String {
    let Some(block) = to else { return text.to_owned() };
    let file = if block.page.path == from.path { "" } else { block.page.path.trim_start_matches("docs/") };
    format!("[{text}]({file}#{})", block.section.anchor)
}

/// The words as code, in the form `a`, `b` and `c`.
fn listed<'a>(words: impl Iterator<Item = &'a str>, conjunction: &str) -> String {
    let mut words: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} {conjunction} {last}", words.join(", ")) }
}
