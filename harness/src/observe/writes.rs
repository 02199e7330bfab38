//! Writes to the API through every server, and later looks whether all that was acknowledged is still there.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::future::join_all;
use hopcheck_core::base::labels::OWN_LABEL;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::Record;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::api::{Api, Resource};
use crate::live::History;
use crate::machine::Node;

const PAUSE: Duration = Duration::from_millis(300);
const PATIENCE: Duration = Duration::from_secs(5);
const PREFIX: &str = "hopcheck-write-";

/// No number is used twice, whichever writer used it first.
static NEXT: AtomicU64 = AtomicU64::new(1);

pub struct Writer {
    history: Arc<History>,
    /// The path of the ConfigMaps that it writes.
    collection: String,
    /// By server: its own client, and the task that writes through it.
    servers: Mutex<HashMap<String, (Api, AbortOnDropHandle<()>)>>,
}

impl Writer {
    pub fn new(history: Arc<History>, namespace: &str) -> Self {
        let collection = Resource::built_in("v1", "ConfigMap").path(Some(namespace));
        Self { history, collection, servers: Mutex::default() }
    }

    /// Writes through the one address that an external cluster has.
    pub fn run_through(&self, api: &Api) {
        self.servers.lock().entry(String::new()).or_insert_with(|| self.start(api.clone(), "the API"));
    }

    fn start(&self, api: Api, server: &str) -> (Api, AbortOnDropHandle<()>) {
        let writing = write(api.clone(), self.collection.clone(), server.to_owned(), self.history.clone());
        (api, crate::live::spawn(format!("the writer through {server}"), writing))
    }

    /// Writes through just the servers among these nodes from now on.
    pub fn run_on(&self, api: &Api, nodes: &[(Node, bool)]) {
        let mut servers = self.servers.lock();
        servers.retain(|name, _| nodes.iter().any(|(node, _)| node.name == *name));
        for (node, _) in nodes.iter().filter(|(_, is_server)| *is_server) {
            servers.entry(node.name.clone()).or_insert_with(|| self.start(api.of_server(node.clone()), &node.name));
        }
    }

    /// Asks every server that answers, since one that has drifted from the others may lack what they have.
    pub async fn verify(&self) {
        let acknowledged: Vec<_> =
            self.history.read(|state| state.writes.iter().map(|(_, number, _)| *number).collect());
        let apis: Vec<_> = self.servers.lock().values().map(|(api, _)| api.clone()).collect();
        let path = format!(
            "{}?labelSelector={}",
            self.collection,
            hopcheck_core::base::text::escaped(&format!("{OWN_LABEL}=write"))
        );
        let asked =
            join_all(apis.iter().map(|api| timeout(self.history.time_scale.of(PATIENCE), api.try_get(&path)))).await;
        let mut lost: Option<BTreeSet<u64>> = None;
        for listed in asked.into_iter().flatten().flatten() {
            let present: HashSet<u64> =
                list(&listed["items"]).iter().filter_map(|map| map.name().strip_prefix(PREFIX)?.parse().ok()).collect();
            lost.get_or_insert_default().extend(acknowledged.iter().filter(|number| !present.contains(number)));
        }
        self.history.record(Record::WritesLost(lost.map(Vec::from_iter)));
    }
}

async fn write(api: Api, collection: String, server: String, history: Arc<History>) {
    loop {
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        let map = json!({"metadata": {"name": format!("{PREFIX}{number}"), "labels": {OWN_LABEL: "write"}}});
        if let Ok(Ok(_)) = timeout(history.time_scale.of(PATIENCE), api.try_post(&collection, &map)).await {
            history.record(Record::Written { number, server: server.clone() });
        }
        tokio::time::sleep(history.time_scale.of(PAUSE)).await;
    }
}
