//! Keeps a helper program running on a node, across reboots, and hands over what it says.
//!
//! A helper is told its node's time scale, and prints JSON lines. It reports its cursors as `places`, and is given
//! them back when it is started again, but for those that it emptied. It answers a number on its input with `synced`
//! once it has said all that happened before.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::machine::Node;

const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub trait Listener: Send + 'static {
    type Message: DeserializeOwned + Send;

    fn hear(&mut self, message: Self::Message);

    fn lost(&mut self, why: String);

    /// After being lost, the helper has caught up again.
    fn found(&mut self);
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message<T> {
    Own(T),
    Places(BTreeMap<String, String>),
    Synced(u64),
}

#[derive(Clone, Copy, Default)]
struct Progress {
    synced: u64,
    is_lost: bool,
}

struct Link {
    node: Node,
    program: &'static str,
    arguments: Vec<String>,
    asked: watch::Sender<u64>,
    progress: watch::Sender<Progress>,
    give_up: Notify,
}

pub struct Follower {
    link: Arc<Link>,
    _task: AbortOnDropHandle<()>,
}

impl Follower {
    pub fn start(node: Node, program: &'static str, arguments: Vec<String>, mut listener: impl Listener) -> Self {
        let link = Arc::new(Link {
            node,
            program,
            arguments,
            asked: Default::default(),
            progress: Default::default(),
            give_up: Notify::new(),
        });
        let running = link.clone();
        let task = crate::live::spawn(format!("the follower of {program}.py on {}", link.node.name), async move {
            let mut places = running.node.machine.first_places(program);
            loop {
                let why = tokio::select! {
                    Err(error) = running.follow(&mut listener, &mut places) => format!("{error:#}"),
                    () = running.give_up.notified() => "it does not answer".to_owned(),
                };
                if !running.progress.borrow().is_lost {
                    listener.lost(why);
                    running.progress.send_modify(|progress| progress.is_lost = true);
                }
                tokio::time::sleep(running.node.time_scale.of(RETRY_PAUSE)).await;
            }
        });
        Self { link, _task: task }
    }

    /// Waits until the listener has heard all that has happened so far, or knows that the helper is lost.
    pub async fn catch_up(&self) {
        let mark = self.link.next_mark();
        let mut progress = self.link.progress.subscribe();
        let answered =
            async { progress.wait_for(|progress| progress.is_lost || progress.synced >= mark).await.map(drop) };
        if tokio::time::timeout(self.link.node.time_scale.of(CATCH_UP_TIMEOUT), answered).await.is_err() {
            self.link.give_up.notify_waiters();
            let _ = progress.wait_for(|progress| progress.is_lost).await;
        }
    }

    /// As `catch_up`, but waits out a loss. The caller sets the deadline.
    pub async fn await_return(&self) {
        let mark = self.link.next_mark();
        let _ = self.link.progress.subscribe().wait_for(|progress| progress.synced >= mark).await;
    }
}

impl Link {
    fn next_mark(&self) -> u64 {
        self.asked.send_modify(|mark| *mark += 1);
        *self.asked.borrow()
    }

    async fn follow<L: Listener>(&self, listener: &mut L, places: &mut BTreeMap<String, String>) -> Result<Infallible> {
        let mut command = crate::machine::helper::command(
            self.program,
            &[&serde_json::to_string(places)?, &self.node.time_scale.0.to_string()],
        );
        command.extend_from_slice(&self.arguments);
        let (messages, mut requests) = self.node.spawn(&command).await?.into_pipe();
        let mut messages = messages.lines();
        let mut asked = self.asked.subscribe();
        self.next_mark();
        loop {
            tokio::select! {
                _ = asked.changed() => {
                    let mark = *asked.borrow_and_update();
                    requests.write_all(format!("{mark}\n").as_bytes()).await?;
                    requests.flush().await?;
                }
                message = messages.next_line() => {
                    let Some(message) = message? else { bail!("its stream ended") };
                    match serde_json::from_str(&message)? {
                        Message::Own(message) => listener.hear(message),
                        Message::Places(further) => {
                            places.extend(further);
                            places.retain(|_, place| !place.is_empty());
                        }
                        Message::Synced(synced) => {
                            if self.progress.borrow().is_lost {
                                listener.found();
                            }
                            self.progress.send_replace(Progress { synced, is_lost: false });
                        }
                    }
                }
            }
        }
    }
}
