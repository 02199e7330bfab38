//! Lets an edited check name a kind that is always recorded in any way that kubectl takes, such as `deploy`.
//!
//! A live run asks the API what such a name means, and records that kind again under it. A replay cannot ask, so it
//! copies the entries of the kind.

use crate::check;
use crate::history::{Entry, KindName, Record, Source, kinds};
use crate::scenario::Cell;

/// The key of each kind, its API version and its short name. Events are left out, as only parts of them are kept.
const ALWAYS_RECORDED: [(&str, &str, Option<&str>); 9] = [
    (kinds::NAMESPACE, "v1", Some("ns")),
    (kinds::NODE, "v1", Some("no")),
    (kinds::POD, "v1", Some("po")),
    (kinds::SECRET, "v1", None),
    (kinds::JOB, "batch/v1", None),
    (kinds::DEPLOYMENT, "apps/v1", Some("deploy")),
    (kinds::REPLICA_SET, "apps/v1", Some("rs")),
    (kinds::STATEFUL_SET, "apps/v1", Some("sts")),
    (kinds::DAEMON_SET, "apps/v1", Some("ds")),
];

/// Each name that only the edited scenario uses, with the key of the kind that it means.
pub struct Aliases(Vec<(KindName, &'static str)>);

impl Aliases {
    pub fn between(ran: &Cell, edited: &Cell) -> Self {
        let mut keys: Vec<_> = kinds_of(ran).map(|kind| kind.key()).collect();
        let mut aliases = Vec::new();
        for name in kinds_of(edited) {
            if let Some(key) = meaning_of(&name).filter(|key| name.key() != *key && !keys.contains(&name.key())) {
                keys.push(name.key());
                aliases.push((name, key));
            }
        }
        Self(aliases)
    }

    pub fn copies_of(&self, entry: &Entry) -> Vec<Entry> {
        let copy = |(alias, key): &(KindName, &str)| {
            let record = match &entry.record {
                Record::Object { kind, object } if kind == key => {
                    Record::Object { kind: alias.key(), object: object.clone() }
                }
                Record::Deleted { kind, object } if kind == key => {
                    Record::Deleted { kind: alias.key(), object: object.clone() }
                }
                Record::Sight { kind, sight } if kind == key => {
                    Record::Sight { kind: alias.key(), sight: sight.clone() }
                }
                Record::CaughtUp { sources, asked } if sources.iter().any(|source| is_kind(source, key)) => {
                    Record::CaughtUp { sources: vec![Source::Kind(alias.clone())], asked: *asked }
                }
                _ => return None,
            };
            Some(Entry { at: entry.at, record })
        };
        self.0.iter().filter_map(copy).collect()
    }
}

fn is_kind(source: &Source, key: &str) -> bool {
    matches!(source, Source::Kind(kind) if kind.key() == key)
}

fn kinds_of(cell: &Cell) -> impl Iterator<Item = KindName> {
    check::sources_of(cell.checks()).into_iter().filter_map(|source| match source {
        Source::Kind(kind) => Some(kind),
        _ => None,
    })
}

fn meaning_of(name: &KindName) -> Option<&'static str> {
    let typed = name.kind.to_lowercase();
    let (word, group) = typed.split_once('.').map_or((typed.as_str(), None), |(word, group)| (word, Some(group)));
    let fits = |(key, api_version, short): &(&str, &str, Option<&str>)| {
        (word == *key || word.strip_suffix('s') == Some(key) || Some(word) == *short)
            && group.is_none_or(|group| api_version.split_once('/').is_some_and(|(own, _)| own == group))
            && name.api_version.as_ref().is_none_or(|given| given == api_version)
    };
    ALWAYS_RECORDED.into_iter().find(fits).map(|(key, ..)| key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::cell_with;

    #[test]
    fn an_alias_catches_up_only_with_its_own_kind() {
        let [ran, edited] =
            ["exec: a", "expect: {object: {kind: deploy}}"].map(|step| cell_with(&format!("steps: [{step}]")).unwrap());
        let copies = |kind| {
            let record = Record::CaughtUp { sources: vec![Source::kind(kind)], asked: 0.0 };
            Aliases::between(&ran, &edited).copies_of(&Entry { at: 0.0, record }).len()
        };
        assert_eq!([copies(kinds::DEPLOYMENT), copies(kinds::POD)], [1, 0]);
    }
}
