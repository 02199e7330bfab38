//! Kubernetes events. They come by the hundred thousand, so only what is judged of them is kept in memory.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Position;
use crate::base::object::Object;

const FIELDS: [&str; 9] = [
    "/type",
    "/reason",
    "/involvedObject/kind",
    "/involvedObject/namespace",
    "/involvedObject/name",
    "/involvedObject/uid",
    "/source/host",
    "/reportingInstance",
    "/message",
];

#[derive(Clone)]
pub struct Event {
    /// `FIELDS`, joined by NULs.
    fields: Box<str>,
    /// Its resource version.
    pub version: u64,
    /// When it last occurred.
    pub changed: Position,
    pub changed_at: f64,
    /// Its `count` at each position where that rose.
    counts: Box<[(Position, u64)]>,
}

/// The object that an event is about.
pub struct About<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
}

impl Event {
    fn fields(&self) -> [&str; FIELDS.len()] {
        let mut fields = self.fields.splitn(FIELDS.len(), '\0');
        FIELDS.map(|_| fields.next().unwrap_or_default())
    }

    pub fn severity(&self) -> &str {
        self.fields()[0]
    }

    pub fn reason(&self) -> &str {
        self.fields()[1]
    }

    pub fn about(&self) -> About<'_> {
        let [_, _, kind, namespace, name, uid, ..] = self.fields();
        About { kind, namespace, name, uid }
    }

    pub fn is_from(&self, hostname: &str) -> bool {
        self.fields()[6..8].contains(&hostname)
    }

    pub fn message(&self) -> &str {
        self.fields()[8]
    }

    pub fn occurrences_since(&self, position: Position) -> u64 {
        let before = self.counts.iter().rfind(|(at, _)| *at < position).map_or(0, |(_, count)| *count);
        self.counts.last().map_or(0, |(_, count)| count - before)
    }
}

/// Every event that was ever seen, also those that have expired.
#[derive(Clone, Default)]
pub struct Events {
    all: Vec<Arc<Event>>,
    places: HashMap<UidDigest, u32>,
}

/// It takes a fifth of the memory that a uid does as text.
type UidDigest = [u8; 16];

fn digest_of(uid: &str) -> UidDigest {
    let digest = Sha256::digest(uid);
    std::array::from_fn(|index| digest[index])
}

impl Events {
    pub(super) fn update(&mut self, object: &Value, position: Position, now: f64) {
        let count = object.number("/count").max(object.number("/series/count")).max(1);
        let mut event = Event {
            fields: FIELDS.map(|field| object.text(field)).join("\0").into(),
            version: object.version(),
            changed: position,
            changed_at: now,
            counts: [(position, count)].into(),
        };
        let uid = digest_of(object.uid());
        let Some(earlier) = self.places.get(&uid).map(|place| &mut self.all[*place as usize]) else {
            self.places.insert(uid, self.all.len() as u32);
            return self.all.push(event.into());
        };
        if earlier.occurrences_since(0) >= count {
            event = Event { fields: event.fields, version: event.version, ..Event::clone(earlier) };
        } else {
            event.counts = [&earlier.counts[..], &event.counts].concat().into();
        }
        *earlier = event.into();
    }

    pub fn by_uid(&self, uid: &str) -> Option<&Event> {
        Some(&self.all[*self.places.get(&digest_of(uid))? as usize])
    }

    /// In the order in which they first occurred.
    pub fn iter(&self) -> impl Iterator<Item = &Event> {
        self.all.iter().map(|event| &**event)
    }
}
