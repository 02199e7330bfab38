//! Keeps one node's logs and unit states in the history. The other end is node/follow.py.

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
    State { unit: String, active: String, sub: String },
    Restarted(String),
}

pub struct Logs {
    pub node: String,
    pub history: Arc<History>,
}

impl Listener for Logs {
    type Message = Message;

    fn hear(&mut self, message: Message) {
        let node = self.node.clone();
        self.history.record(match message {
            Message::Opened(source) => Record::LogOpened { node, source },
            Message::Lines { source, text } => Record::Lines(Lines::new(node, source, text)),
            Message::State { unit, active, sub } => Record::Unit { node, unit, active, sub },
            Message::Restarted(unit) => Record::UnitRestarted { node, unit },
        });
    }

    fn lost(&mut self, why: String) {
        self.history.record(Record::NodeLost { node: self.node.clone(), why });
    }

    fn found(&mut self) {
        self.history.record(Record::NodeFound { node: self.node.clone() });
    }
}
