//! Asks the API and the nodes, at the moment of a failure, for what no watch follows.

use std::time::Duration;

use futures::TryStreamExt;
use futures::future::{OptionFuture, join_all};
use hopcheck_core::diagnosis::kinds_to_list;
use hopcheck_core::history::{Failure, Inquiry, KindName, NodeFacts, Record, kinds};
use serde_json::Value;
use tokio::time::timeout;

use super::Recorder;
use crate::api::Api;
use crate::machine::{Node, helper};

/// The cluster has just failed, so it may not answer. Diagnosis then does without.
const TIMEOUT: Duration = Duration::from_secs(5);

impl Recorder {
    pub async fn inquire(&self, api: Option<&Api>, failure: &Failure) {
        let api = api.filter(|_| self.history.read(|state| state.can_see(kinds::POD)));
        let etcd = timeout(self.history.time_scale.of(TIMEOUT), self.sample_etcd());
        let logs = OptionFuture::from(api.and(self.external.get()).map(|external| external.logs.inquire(failure)));
        let (mut inquiry, nodes, ..) = tokio::join!(self.list_unwatched(api, failure), self.ask_nodes(), etcd, logs);
        inquiry.nodes.extend(nodes);
        self.history.record(Record::Inquiry(inquiry.into()));
    }

    /// What one round lists may name further kinds, as a Namespace names what is left in it.
    async fn list_unwatched(&self, api: Option<&Api>, failure: &Failure) -> Inquiry {
        let mut inquiry = Inquiry::default();
        let Some(api) = api else { return inquiry };
        let mut asked = Vec::new();
        loop {
            let mut wanted = self.history.read(|state| kinds_to_list(state, failure, &inquiry));
            wanted.retain(|kind| !asked.contains(kind));
            if wanted.is_empty() {
                return inquiry;
            }
            let lists = wanted.iter().map(|kind| timeout(self.history.time_scale.of(TIMEOUT), list(api, kind)));
            for (kind, objects) in join_all(lists).await.into_iter().flatten().flatten() {
                inquiry.add(&kind, objects);
            }
            asked.extend(wanted);
        }
    }

    async fn ask_nodes(&self) -> Vec<(String, NodeFacts)> {
        let is_there = |node: &Node| self.history.read(|state| state.nodes[&node.name].lost.is_none());
        let nodes = self.followed().into_iter().map(|followed| followed.node).filter(is_there);
        let answers = nodes.map(async |node| {
            let command = helper::command("inquire", &[]);
            let said = timeout(self.history.time_scale.of(TIMEOUT), node.run(&command)).await.ok()?.ok()?;
            Some((node.name.clone(), serde_json::from_str(&said).ok()?))
        });
        join_all(answers).await.into_iter().flatten().collect()
    }
}

/// The kind's own name and all its objects, or nothing: from half a list, an object would seem to be missing.
async fn list(api: &Api, kind: &KindName) -> Option<(String, Vec<Value>)> {
    let resource = api.resolve(kind).await.ok()??;
    let pages: Vec<_> = api.pages(&resource).try_collect().await.ok()?;
    let mut objects = Vec::new();
    for mut page in pages {
        objects.append(page["items"].as_array_mut()?);
    }
    // The items of a list do not say what they are.
    objects.iter_mut().for_each(|object| object["kind"] = resource.kind.as_str().into());
    Some((resource.kind, objects))
}
