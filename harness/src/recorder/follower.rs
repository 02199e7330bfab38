//! Keeps one node's logs and unit states in the history. The other end is node/follow.py.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::history::{History, Line, LogSource, Record};
use crate::provider::Node;

const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Opened(LogSource),
    Line(Line),
    State { unit: String, active: String, sub: String },
    Restarted(String),
    Synced(u64),
}

pub struct Follower {
    pub node: Node,
    history: Arc<History>,
    /// The follower's input, and how many marks have been sent to it.
    requests: Mutex<(Pin<Box<dyn AsyncWrite + Send>>, u64)>,
    synced: watch::Receiver<u64>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    pub async fn start(node: Node, files: &[&str], history: Arc<History>) -> Result<Self> {
        let (messages, requests) = node.spawn(&crate::helper::command("follow", files)).await?.into_pipe();
        let (report_sync, synced) = watch::channel(0);
        let (name, recording) = (node.name.clone(), history.clone());
        let task = tokio::spawn(async move {
            let Err(error) = record(messages, &name, &recording, &report_sync).await;
            recording.record(Record::NodeLost { node: name, why: format!("{error:#}") });
        });
        Ok(Self { node, history, requests: Mutex::new((requests, 0)), synced, _task: AbortOnDropHandle::new(task) })
    }

    /// Waits until all that the node has logged so far is in the history, or the node is marked lost.
    pub async fn catch_up(&self) {
        let caught_up = async {
            let mark = {
                let (requests, sent) = &mut *self.requests.lock().await;
                *sent += 1;
                requests.write_all(format!("{sent}\n").as_bytes()).await.ok()?;
                requests.flush().await.ok()?;
                *sent
            };
            self.synced.clone().wait_for(|synced| *synced >= mark).await.ok().map(drop)
        };
        let is_lost = || self.history.read(|state| state.nodes[&self.node.name].lost.is_some());
        if !is_lost() && tokio::time::timeout(CATCH_UP_TIMEOUT, caught_up).await.ok().flatten().is_none() && !is_lost()
        {
            self.history
                .record(Record::NodeLost { node: self.node.name.clone(), why: "its journal does not answer".into() });
        }
    }
}

async fn record(
    messages: impl AsyncBufRead + Unpin,
    name: &str,
    history: &History,
    synced: &watch::Sender<u64>,
) -> Result<std::convert::Infallible> {
    let mut messages = messages.lines();
    while let Some(message) = messages.next_line().await? {
        let node = name.to_owned();
        history.record(match serde_json::from_str(&message)? {
            Message::Opened(source) => Record::LogOpened { node, source },
            Message::Line(line) => Record::Line(Arc::new(Line { node, ..line })),
            Message::State { unit, active, sub } => Record::Unit { node, unit, active, sub },
            Message::Restarted(unit) => Record::UnitRestarted { node, unit },
            Message::Synced(mark) => {
                synced.send_replace(mark);
                continue;
            }
        });
    }
    bail!("its log stream ended")
}
