//! The keys that the config.yaml of k3s and of RKE2 can have, from the tables in the folder config-keys.

use crate::base::DistroName;

pub struct ConfigKey {
    pub name: &'static str,
    /// Agents do not know it, and old ones refuse to start on it.
    pub is_for_servers: bool,
    /// The oldest and the newest minor line in which any release knows it. `None` is no bound.
    pub first: Option<(u32, u32)>,
    pub last: Option<(u32, u32)>,
}

impl ConfigKey {
    pub fn is_known_in(&self, line: (u32, u32)) -> bool {
        self.first.is_none_or(|first| first <= line) && self.last.is_none_or(|last| line <= last)
    }
}

pub fn all(distro: DistroName) -> impl Iterator<Item = ConfigKey> {
    let line = |text: &str| text.split_once('.').and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    let rows = distro.facts().config_keys.unwrap_or_default().lines().filter(|row| !row.starts_with('#'));
    rows.filter_map(move |row| {
        let mut words = row.split(' ');
        let (name, who, first, last) = (words.next()?, words.next()?, words.next()?, words.next()?);
        Some(ConfigKey { name, is_for_servers: who == "server", first: line(first), last: line(last) })
    })
}

/// Looks a key up as it is typed. A `+` at its end adds to the key's earlier value.
pub fn find(distro: DistroName, typed: &str) -> Option<ConfigKey> {
    all(distro).find(|key| key.name == typed.trim_end_matches('+'))
}
