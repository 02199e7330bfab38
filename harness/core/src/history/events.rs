//! Kubernetes events. They come by the hundred thousand, so only what is judged of them is kept in memory.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Position;
use crate::base::object::Object;

const SUBJECT: [&str; 4] =
    ["/involvedObject/kind", "/involvedObject/namespace", "/involvedObject/name", "/involvedObject/uid"];
const REPORT: [&str; 5] = ["/type", "/reason", "/source/host", "/reportingInstance", "/message"];

#[derive(Clone)]
pub struct Event {
    /// The fields of `SUBJECT`, joined by NULs. All the events of an object share this text.
    subject: Arc<str>,
    /// The same for `REPORT`, which is often alike for many objects.
    report: Arc<str>,
    /// Its resource version.
    pub version: u64,
    /// When it last occurred.
    pub changed: Position,
    pub changed_at: f64,
    count: u64,
    /// Its earlier counts, each with the position at which it came. Most events have none.
    earlier_counts: Box<[(Position, u64)]>,
}

/// The object that an event is about.
pub struct About<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub uid: &'a str,
}

fn fields<const N: usize>(joined: &str) -> [&str; N] {
    let mut fields = joined.splitn(N, '\0');
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

impl Event {
    fn report(&self) -> [&str; REPORT.len()] {
        fields(&self.report)
    }

    pub fn severity(&self) -> &str {
        self.report()[0]
    }

    pub fn reason(&self) -> &str {
        self.report()[1]
    }

    pub fn about(&self) -> About<'_> {
        let [kind, namespace, name, uid] = fields(&self.subject);
        About { kind, namespace, name, uid }
    }

    pub fn is_from(&self, hostname: &str) -> bool {
        self.report()[2..4].contains(&hostname)
    }

    pub fn message(&self) -> &str {
        self.report()[4]
    }

    pub fn occurrences_since(&self, position: Position) -> u64 {
        let counts = self.earlier_counts.iter().copied().chain([(self.changed, self.count)]);
        self.count - counts.rev().find(|(at, _)| *at < position).map_or(0, |(_, count)| count)
    }
}

/// Every event that was ever seen, also those that have expired.
#[derive(Clone, Default)]
pub struct Events {
    all: Vec<Arc<Event>>,
    places: HashMap<UidDigest, u32>,
    texts: HashSet<Arc<str>>,
}

/// It takes a fifth of the memory that a uid does as text.
pub(crate) type UidDigest = [u8; 16];

pub(crate) fn digest_of_uid(uid: &str) -> UidDigest {
    let digest = Sha256::digest(uid);
    std::array::from_fn(|index| digest[index])
}

impl Events {
    pub(super) fn update(&mut self, object: &Value, position: Position, now: f64) {
        let mut event = Event {
            subject: self.shared_text(object, &SUBJECT),
            report: self.shared_text(object, &REPORT),
            version: object.version(),
            changed: position,
            changed_at: now,
            count: object.number("/count").max(object.number("/series/count")).max(1),
            earlier_counts: Box::default(),
        };
        let uid = digest_of_uid(object.uid());
        let Some(earlier) = self.places.get(&uid).map(|place| &mut self.all[*place as usize]) else {
            self.places.insert(uid, self.all.len() as u32);
            return self.all.push(event.into());
        };
        if earlier.count >= event.count {
            event =
                Event { subject: event.subject, report: event.report, version: event.version, ..Event::clone(earlier) };
        } else {
            event.earlier_counts = [&earlier.earlier_counts[..], &[(earlier.changed, earlier.count)]].concat().into();
        }
        *earlier = event.into();
    }

    fn shared_text(&mut self, object: &Value, paths: &[&str]) -> Arc<str> {
        let text = Vec::from_iter(paths.iter().map(|path| object.text(path))).join("\0");
        let shared = self.texts.get(text.as_str()).cloned().unwrap_or_else(|| text.into());
        self.texts.insert(shared.clone());
        shared
    }

    pub fn by_uid(&self, uid: &str) -> Option<&Event> {
        Some(&self.all[*self.places.get(&digest_of_uid(uid))? as usize])
    }

    /// In the order in which they first occurred.
    pub fn iter(&self) -> impl Iterator<Item = &Event> {
        self.all.iter().map(|event| &**event)
    }
}
