//! Keeps one node's logs and unit states in the history. The other end is node/follow.py.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use hopcheck_core::history::{Lines, LogSource, Record};
use serde::Deserialize;

use super::follower::Listener;
use crate::live::History;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Opened(LogSource),
    Lines { source: LogSource, text: String },
    State(Sample),
    Restarted(String),
}

/// How a unit stood when systemd was asked.
#[derive(Clone, Deserialize)]
pub struct Sample {
    unit: String,
    active: String,
    sub: String,
    /// When it last became active, by the clock of the node's boot. It is 0 if it never has.
    began: u64,
}

impl Sample {
    /// A state that the unit must have passed through since `earlier`, if it has started and neither sample shows that.
    fn missed_since(&self, earlier: &Self) -> Option<Self> {
        let (active, sub) = match (earlier.active.as_str(), self.active.as_str()) {
            _ if self.began == earlier.began || self.began == 0 => return None,
            ("active", "active") => ("activating", "it was started again"),
            ("inactive" | "failed", "inactive" | "failed") => ("deactivating", "it ran for a moment"),
            _ => return None,
        };
        Some(Self { active: active.into(), sub: sub.into(), ..self.clone() })
    }
}

pub struct Logs {
    node: String,
    history: Arc<History>,
    /// The last sample of each unit that is in the history.
    recorded: HashMap<String, Sample>,
    /// While the node is lost, the last sample of each unit. No check would look at them until it is found.
    held_back: Option<BTreeMap<String, Sample>>,
}

impl Logs {
    pub fn new(node: String, history: Arc<History>) -> Self {
        Self { node, history, recorded: HashMap::new(), held_back: None }
    }

    fn missed_before(&self, sample: &Sample) -> Option<Sample> {
        sample.missed_since(self.recorded.get(&sample.unit)?)
    }

    fn record(&mut self, sample: Sample) {
        let Sample { unit, active, sub, .. } = sample.clone();
        self.recorded.insert(unit.clone(), sample);
        self.history.record(Record::Unit { node: self.node.clone(), unit, active, sub });
    }

    fn take(&mut self, sample: Sample) {
        if let Some(held_back) = &mut self.held_back {
            held_back.insert(sample.unit.clone(), sample);
            return;
        }
        self.missed_before(&sample).into_iter().chain([sample]).for_each(|sample| self.record(sample));
    }
}

impl Listener for Logs {
    type Message = Message;

    fn hear(&mut self, message: Message) {
        let node = self.node.clone();
        match message {
            Message::Opened(source) => self.history.record(Record::LogOpened { node, source }),
            Message::Lines { source, text } => self.history.record(Record::Lines(Lines::new(node, source, text))),
            Message::State(sample) => self.take(sample),
            Message::Restarted(unit) => self.history.record(Record::UnitRestarted { node, unit }),
        }
    }

    fn lost(&mut self, why: String) {
        self.held_back = Some(BTreeMap::new());
        self.history.record(Record::NodeLost { node: self.node.clone(), why });
    }

    /// The node comes back into sight with each unit in the state that was missed, so that a check sees that first.
    fn found(&mut self) {
        let mut afterwards = Vec::new();
        for sample in self.held_back.take().unwrap_or_default().into_values() {
            match self.missed_before(&sample) {
                Some(missed) => {
                    self.record(missed);
                    afterwards.push(sample);
                }
                None => self.record(sample),
            }
        }
        self.history.record(Record::NodeFound { node: self.node.clone() });
        afterwards.into_iter().for_each(|sample| self.record(sample));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the history holds after the listener has been told this: `lost`, `found`, or a state and when it began.
    fn recorded(told: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let history = History::for_tests(folder.path());
        let mut logs = Logs::new("server-1".into(), history.clone());
        for told in told {
            match told.split_once(' ') {
                Some((active, began)) => {
                    let began = began.parse().unwrap();
                    logs.hear(Message::State(Sample {
                        unit: "kubelet".into(),
                        active: active.into(),
                        sub: "".into(),
                        began,
                    }));
                }
                None if *told == "lost" => logs.lost("no power".into()),
                None => logs.found(),
            }
        }
        let entries = history.entries(0..history.read(|state| state.position));
        let words = entries.map(|entry| match entry.record {
            Record::Unit { active, .. } => active,
            Record::NodeLost { .. } => "lost".into(),
            _ => "found".into(),
        });
        words.collect()
    }

    #[test]
    fn a_start_between_two_samples_is_recorded() {
        assert_eq!(recorded(&["active 1", "active 1"]), ["active", "active"]);
        assert_eq!(recorded(&["active 1", "active 2"]), ["active", "activating", "active"]);
        assert_eq!(recorded(&["inactive 1", "failed 2"]), ["inactive", "deactivating", "failed"]);
        // systemd forgets the times of a unit that it has unloaded.
        assert_eq!(recorded(&["inactive 1", "inactive 0"]), ["inactive", "inactive"]);
    }

    #[test]
    fn a_start_while_the_node_was_lost_shows_once_it_is_found() {
        let rebooted = recorded(&["active 1", "lost", "inactive 0", "active 2", "found"]);
        assert_eq!(rebooted, ["active", "lost", "activating", "found", "active"]);
        assert_eq!(recorded(&["active 1", "lost", "active 1", "found"]), ["active", "lost", "active", "found"]);
        assert_eq!(recorded(&["active 1", "lost", "inactive 0", "found"]), ["active", "lost", "inactive", "found"]);
    }
}
