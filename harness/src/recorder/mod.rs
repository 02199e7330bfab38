//! Feeds the history: watches of the API, followers on the nodes, and questions that must be asked.

mod follower;
mod watcher;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use serde_json::json;

use crate::api::{Api, KindName};
use crate::history::{Access, History, Record};
use crate::provider::Node;
use follower::Follower;
use watcher::Watcher;

/// Something that a check reads.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Kind(KindName),
    /// Every node's logs and unit states.
    Nodes,
    Components,
    Access(Access),
}

impl Source {
    pub fn kind(key: &str) -> Self {
        Self::Kind(KindName::new(key, None))
    }

    /// Whether it changes in the history only when it is asked for again.
    pub fn is_polled(&self) -> bool {
        matches!(self, Self::Components | Self::Access(_))
    }
}

/// Its tasks end when it is dropped.
pub struct Recorder {
    history: Arc<History>,
    watchers: Mutex<HashMap<String, Arc<Watcher>>>,
    followers: Mutex<HashMap<String, Arc<Follower>>>,
}

impl Recorder {
    pub fn new(history: Arc<History>) -> Self {
        Self { history, watchers: Mutex::default(), followers: Mutex::default() }
    }

    pub fn watch(&self, api: &Api, kind: &KindName) -> Arc<Watcher> {
        let mut watchers = self.watchers.lock().expect("no panics under this lock");
        watchers
            .entry(kind.key())
            .or_insert_with(|| Arc::new(Watcher::start(api.clone(), kind.clone(), self.history.clone())))
            .clone()
    }

    /// Watches the kinds that diagnosis walks through, whether or not a check names them.
    pub fn watch_built_in(&self, api: &Api) {
        for (_, kind) in watcher::BUILT_IN {
            self.watch(api, &KindName::new(kind, None));
        }
    }

    /// After a restore the API's clock has gone back, and no watch can go on.
    pub async fn list_everything_again(&self) {
        let watchers: Vec<_> = self.watchers.lock().expect("no panics under this lock").values().cloned().collect();
        watchers.iter().for_each(|watcher| watcher.start_over("the datastore was restored"));
        join_all(watchers.iter().map(|watcher| watcher.catch_up())).await;
    }

    /// `files` are logs that the journal does not hold, as `UNIT=PATH`.
    pub async fn follow(&self, node: &Node, files: &[&str]) -> Result<()> {
        let follower = Follower::start(node.clone(), files, self.history.clone()).await?;
        self.followers.lock().expect("no panics under this lock").insert(node.name.clone(), Arc::new(follower));
        Ok(())
    }

    /// Reads a node's logs to their end, before it goes.
    pub async fn release(&self, node: &str) {
        let follower = self.followers.lock().expect("no panics under this lock").remove(node);
        if let Some(follower) = follower {
            follower.catch_up().await;
        }
        self.history.record(Record::NodeRemoved { node: node.to_owned() });
    }

    fn followers(&self) -> Vec<Arc<Follower>> {
        self.followers.lock().expect("no panics under this lock").values().cloned().collect()
    }

    pub async fn catch_up_nodes(&self) {
        join_all(self.followers().iter().map(|follower| follower.catch_up())).await;
    }

    /// Returns once the history is at least as new as this call for each source, or says that it is not.
    pub async fn catch_up(&self, api: &Api, sources: &[Source]) {
        let each = sources.iter().map(|source| async move {
            match source {
                Source::Kind(kind) => self.watch(api, kind).catch_up().await,
                Source::Nodes => self.catch_up_nodes().await,
                Source::Components => {
                    drop(join_all(self.followers().iter().map(|follower| self.ask_versions(&follower.node))).await)
                }
                Source::Access(question) => self.ask_access(api, question).await,
            }
        });
        join_all(each).await;
    }

    pub async fn ask_versions(&self, node: &Node) {
        let said = node.run(&crate::helper::command("versions", &[])).await;
        // A node that cannot be asked runs nothing that is known.
        let running = said.ok().and_then(|said| serde_json::from_str(&said).ok()).unwrap_or_default();
        self.history.record(Record::Components { node: node.name.clone(), running });
    }

    async fn ask_access(&self, api: &Api, question: &Access) {
        let (account_namespace, account) = question.account.split_once('/').unwrap_or_default();
        let (resource, subresource) = question.resource.split_once('/').unwrap_or((&question.resource, ""));
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{account_namespace}:{account}"),
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{account_namespace}")],
            "resourceAttributes": {
                "verb": question.verb, "group": group, "resource": resource, "subresource": subresource,
                "name": question.name, "namespace": question.namespace,
            },
        }});
        let reply = tokio::time::timeout(
            Duration::from_secs(5),
            api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review),
        )
        .await;
        let allowed = reply.ok().and_then(Result::ok).map(|reply| reply["status"]["allowed"] == true);
        self.history.record(Record::Access { question: question.clone(), allowed });
    }
}
