//! Findings, grouped for a person. Its size is bounded, however long the log.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde_json::Value;

use super::{Denial, Kind, LogItem};

const MOST_GROUPS: usize = 10_000;
const MOST_EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Summary {
    /// By rule.
    groups: HashMap<String, Group>,
    pub denials: u64,
    errors: u64,
    ungrouped: u64,
    granted: u64,
    mentions: u64,
    switched_off: u64,
    incomplete: Examples,
    apparmor: Examples,
    lost: Examples,
}

struct Group {
    order: usize,
    first: Box<Denial>,
    count: u64,
    permissive: u64,
    commands: Examples,
    names: Examples,
    nodes: Examples,
    categories: Option<(String, String)>,
}

/// The first few different values, and how many values there were.
#[derive(Default)]
struct Examples {
    kept: BTreeSet<String>,
    has_more: bool,
    count: u64,
}

impl Examples {
    fn add(&mut self, value: Option<&str>) {
        let Some(value) = value else { return };
        self.count += 1;
        let value = &value[..value.floor_char_boundary(300)];
        if self.has_more || self.kept.contains(value) {
            return;
        }
        self.has_more = self.kept.len() == MOST_EXAMPLES;
        self.kept.extend((!self.has_more).then(|| value.to_owned()));
    }

    fn joined(&self, separator: &str) -> String {
        let shown = self.kept.iter().map(String::as_str).chain(self.has_more.then_some("and others"));
        shown.map(|text| text.replace('\n', "\\n")).collect::<Vec<_>>().join(separator)
    }

    /// The value that all `count` denials of a group share, unless a scenario would read it as a reference.
    fn only(&self, count: u64) -> Option<&str> {
        self.kept
            .first()
            .filter(|value| self.kept.len() == 1 && self.count == count && !value.is_empty() && !value.contains("$("))
            .map(String::as_str)
    }
}

impl Summary {
    pub fn add(&mut self, item: LogItem) {
        match item {
            LogItem::Denial(denial) if !denial.is_complete() => self.incomplete.add(Some(&denial.text)),
            LogItem::Denial(denial) => self.add_denial(&denial),
            LogItem::Granted => self.granted += 1,
            LogItem::Mention => self.mentions += 1,
            LogItem::EnforcementOff => self.switched_off += 1,
            LogItem::AppArmor(text) => self.apparmor.add(Some(&text)),
            LogItem::Lost(text) => self.lost.add(Some(&text)),
        }
    }

    fn add_denial(&mut self, denial: &Denial) {
        *(if denial.kind == Kind::Error { &mut self.errors } else { &mut self.denials }) += 1;
        let rule = denial.rule();
        let order = self.groups.len();
        if order == MOST_GROUPS && !self.groups.contains_key(&rule) {
            self.ungrouped += 1;
            return;
        }
        let group = self.groups.entry(rule).or_insert_with(|| {
            let (commands, names, nodes) = Default::default();
            let first = Box::new(Denial { text: String::new(), ..denial.clone() });
            Group { order, first, count: 0, permissive: 0, commands, names, nodes, categories: None }
        });
        group.count += 1;
        group.permissive += u64::from(denial.permissive == Some(true));
        group.commands.add(denial.comm.as_deref());
        group.names.add(denial.object());
        group.nodes.add(denial.node.as_deref());
        if group.categories.is_none() {
            group.categories = denial.differing_categories().map(|(source, target)| (source.into(), target.into()));
        }
    }

    /// The commonest first.
    fn groups(&self) -> Vec<&Group> {
        let mut groups: Vec<_> = self.groups.values().collect();
        groups.sort_by_key(|group| (std::cmp::Reverse(group.count), group.order));
        groups
    }

    /// A bug's `signature` key, with a check for each group. It leaves out what changes from run to run.
    pub fn signature(&self) -> Option<String> {
        // JSON is YAML too, and keeps any text as text.
        let quoted = |text: &str| {
            let is_word = text.starts_with(|c: char| c.is_ascii_lowercase()) && super::denial::is_identifier(text);
            if is_word && text != "null" { text.to_owned() } else { Value::from(text).to_string() }
        };
        let checks = self.groups().into_iter().map(|Group { first, commands, names, count, .. }| {
            let keys =
                [("source", first.source_type()), ("target", first.target_type()), ("class", first.class.as_deref())];
            let permissions = first.permissions.first().map(String::as_str);
            let particulars =
                [("permission", permissions), ("command", commands.only(*count)), ("name", names.only(*count))];
            let given = keys
                .into_iter()
                .chain(particulars)
                .filter_map(|(key, value)| Some(format!("{key}: {}", quoted(value?))));
            format!("\n  - avc: {{{}}}", given.collect::<Vec<_>>().join(", "))
        });
        (!self.groups.is_empty()).then(|| format!("signature:{}", checks.collect::<String>()))
    }

    /// What else a reader must know before trusting the count.
    pub fn notes(&self) -> Vec<String> {
        let listed =
            |what: &str, examples: &Examples| (examples.count, format!("{what}:\n  {}", examples.joined("\n  ")));
        let unbacked = if self.denials == 0 { self.mentions } else { 0 };
        let notes = [
            listed("cut short, and not counted", &self.incomplete),
            listed("of lost records, so the log is incomplete", &self.lost),
            listed("refused by AppArmor, which is not SELinux", &self.apparmor),
            (self.errors, "of SELinux errors, which can stop a container although they are no denials".into()),
            (self.switched_off, "of enforcement being switched off".into()),
            (unbacked, "from setroubleshoot, about denials whose audit log is missing".into()),
            (self.granted, "of granted access".into()),
            (self.ungrouped, format!("counted but not shown, beyond {MOST_GROUPS} groups")),
        ];
        let present = notes.into_iter().filter(|(count, _)| *count > 0);
        present.map(|(count, note)| format!("{count} record{} {note}", if count == 1 { "" } else { "s" })).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} denial{}", self.denials, if self.denials == 1 { "" } else { "s" })?;
        for group in self.groups() {
            write!(f, "\n\n{:>6}  {}", group.count, group.first.rule())?;
            let lists = [("command", &group.commands), ("name", &group.names), ("node", &group.nodes)];
            for (title, examples) in lists.into_iter().filter(|(_, examples)| examples.count > 0) {
                write!(f, "\n        {title}: {}", examples.joined(", "))?;
            }
            if group.permissive > 0 {
                write!(f, "\n        {} went ahead, in permissive mode", group.permissive)?;
            }
            if let Some((source, target)) = &group.categories {
                write!(
                    f,
                    "\n        the categories differ, {source} against {target}: it belongs to another container"
                )?;
            }
        }
        Ok(())
    }
}
