//! Feeds the history: watches of the API, followers on the nodes, and questions that must be asked.

mod access;
mod checkup;
mod denials;
mod etcd;
mod event_mark;
pub mod external;
mod follower;
mod http;
mod inquiry;
mod logs;
mod place;
mod probes;
mod schemas;
mod watcher;
mod writes;

pub use checkup::SURVEYED;
pub use place::OwnPlace;
pub use watcher::BUILT_IN;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures::future::{OptionFuture, join_all};
use hopcheck_core::history::{Done, HttpRequest, KindName, Probe, Record, Source, State, Subject, Target, kinds};
use parking_lot::Mutex;

use crate::api::Api;
use crate::live::History;
use crate::machine::Node;
use follower::Follower;
use watcher::Watcher;

/// The watchers, followers and probes of one cell. Their tasks end when the recorder is dropped.
pub struct Recorder {
    history: Arc<History>,
    watchers: Mutex<HashMap<String, Arc<Watcher>>>,
    followers: Mutex<HashMap<String, Followed>>,
    running: Mutex<Running>,
    schemas: schemas::Schemas,
    pub checkups: checkup::Checkups,
    external: OnceLock<external::Observer>,
}

#[derive(Clone, Default)]
struct Running {
    probers: HashMap<Probe, Arc<probes::Prober>>,
    writer: Option<Arc<writes::Writer>>,
}

#[derive(Clone)]
struct Followed {
    node: Node,
    followers: Vec<Arc<Follower>>,
}

impl Recorder {
    pub fn new(history: Arc<History>) -> Self {
        Self {
            history,
            watchers: Mutex::default(),
            followers: Mutex::default(),
            running: Mutex::default(),
            schemas: Default::default(),
            checkups: Default::default(),
            external: OnceLock::new(),
        }
    }

    /// From now on the API stands in for nodes of ours.
    pub fn observe_external(&self, observer: external::Observer) {
        self.checkups.move_to(observer.place.clone());
        self.external.get_or_init(|| observer);
    }

    pub fn watch(&self, api: &Api, kind: &KindName) -> Arc<Watcher> {
        let mut watchers = self.watchers.lock();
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

    /// The logs, and the kinds that are watched and can be seen now.
    pub fn sources_in_sight(&self) -> Vec<Source> {
        let mut kinds: Vec<_> = self.watchers.lock().values().map(|watcher| watcher.kind().clone()).collect();
        kinds.retain(|kind| self.history.read(|state| state.can_see(&kind.key())));
        kinds.into_iter().map(Source::Kind).chain([Source::Nodes]).collect()
    }

    /// After a restore the API's clock has gone back, and no watch can go on.
    pub async fn list_everything_again(&self) {
        let watchers: Vec<_> = self.watchers.lock().values().cloned().collect();
        watchers.iter().for_each(|watcher| watcher.forget("the datastore was restored"));
        join_all(watchers.iter().map(|watcher| watcher.catch_up())).await;
    }

    /// `files` are logs that the journal does not hold, as `UNIT=PATH`.
    pub fn follow(&self, node: &Node, files: &[&str]) {
        let listener = logs::Logs::new(node.name.clone(), self.history.clone());
        self.add(
            node,
            Follower::start(node.clone(), "follow", files.iter().map(|file| (*file).to_owned()).collect(), listener),
        );
    }

    pub fn follow_denials(&self, node: &Node) {
        let listener = denials::Denials::new(node.name.clone(), self.history.clone());
        self.add(node, Follower::start(node.clone(), "denials", Vec::new(), listener));
    }

    fn add(&self, node: &Node, follower: Follower) {
        let mut all = self.followers.lock();
        let followed =
            all.entry(node.name.clone()).or_insert_with(|| Followed { node: node.clone(), followers: Vec::new() });
        followed.followers.push(Arc::new(follower));
    }

    /// Reads a node's logs to their end, before it goes.
    pub async fn release(&self, node: &str) {
        let followed = self.followers.lock().remove(node);
        join_all(followed.iter().flat_map(|followed| &followed.followers).map(|follower| follower.catch_up())).await;
        self.history.record(Record::NodeRemoved { node: node.to_owned() });
    }

    /// Waits until a node that was away is followed again.
    pub async fn await_return(&self, node: &str) {
        let followed = self.followers.lock().get(node).cloned();
        join_all(followed.iter().flat_map(|followed| &followed.followers).map(|follower| follower.await_return()))
            .await;
    }

    fn followed(&self) -> Vec<Followed> {
        self.followers.lock().values().cloned().collect()
    }

    pub async fn catch_up_nodes(&self) {
        let followed = self.followed();
        let followers = followed.iter().flat_map(|followed| &followed.followers);
        let external = OptionFuture::from(self.external.get().map(external::Observer::catch_up));
        tokio::join!(join_all(followers.map(|follower| follower.catch_up())), external);
    }

    fn running(&self) -> Running {
        self.running.lock().clone()
    }

    /// Keeps the probes and the writer among these sources running on these nodes, and stops all others.
    /// Each node comes with whether it serves the API.
    pub async fn keep_running(&self, api: &Api, sources: &[Source], nodes: &[(Node, bool)]) -> Done {
        let before = self.running();
        let mut now = Running::default();
        for source in sources {
            match source {
                Source::Probe(probe) => {
                    // A prober follows its Service through the history.
                    if probe.target != Target::Api {
                        self.watch(api, &KindName::new(kinds::SERVICE, None));
                    }
                    if self.external.get().is_some() {
                        continue;
                    }
                    let prober = match before.probers.get(probe) {
                        Some(prober) => prober.clone(),
                        None => Arc::new(probes::Prober::new(probe.clone(), api, self.history.clone()).await?),
                    };
                    now.probers.insert(probe.clone(), prober);
                }
                Source::Writes => {
                    let place = self.external.get().and_then(|external| external.place.clone()).unwrap_or_default();
                    let start = || Arc::new(writes::Writer::new(self.history.clone(), &place.namespace));
                    now.writer = Some(before.writer.clone().unwrap_or_else(start))
                }
                _ => {}
            }
        }
        *self.running.lock() = now;
        let Some(external) = self.external.get() else {
            self.run_on(api, nodes).await;
            return Ok(());
        };
        self.running().writer.iter().for_each(|writer| writer.run_through(api));
        external.keep_running(sources).await
    }

    /// Spreads what is running to nodes that have joined, and takes it off those that are leaving.
    pub async fn run_on(&self, api: &Api, nodes: &[(Node, bool)]) {
        let running = self.running();
        running.writer.iter().for_each(|writer| writer.run_on(api, nodes));
        join_all(running.probers.values().map(|prober| prober.run_on(nodes))).await;
    }

    /// From now on, a watch of these that breaks off is mended with every change that it missed, where it can be.
    pub fn miss_nothing_of(&self, api: &Api, sources: &[Source]) {
        for source in sources {
            if let Source::Kind(kind) = source {
                self.watch(api, kind).miss_nothing();
            }
        }
    }

    /// The next look at the canary starts new pods.
    pub async fn remove_canary(&self, api: &Api) {
        self.checkups.end(api, &self.history, false).await;
    }

    /// Catches up with the logs and the probes, as before a node goes away.
    pub async fn catch_up_everything_running(&self) {
        let running = self.running();
        tokio::join!(self.catch_up_nodes(), join_all(running.probers.values().map(|prober| prober.catch_up())));
    }

    /// Returns once the history is at least as new as this call for each source, or says that it is not.
    /// It records that it has, and checks are judged only on sources for which such a record is recent enough.
    pub async fn catch_up(&self, api: &Api, sources: &[Source]) {
        let asked = self.history.now();
        let sources: Vec<_> = sources.iter().cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let has_health = sources.contains(&Source::Health);
        let each = sources.iter().map(|source| async move {
            match source {
                Source::Kind(kind) => self.watch(api, kind).catch_up().await,
                Source::Nodes => self.catch_up_nodes().await,
                Source::Components => {
                    drop(join_all(self.followed().iter().map(|followed| self.ask_versions(&followed.node))).await)
                }
                Source::Examine(subject) => {
                    drop(join_all(self.followed().iter().map(|followed| self.examine(&followed.node, subject))).await)
                }
                Source::Etcd => self.sample_etcd().await,
                Source::Http(request) => self.ask_by_http(api, request).await,
                // One look serves both.
                Source::Canary if has_health => {}
                Source::Canary | Source::Health => self.checkups.look(api, &self.history, source).await,
                Source::Probe(probe) => {
                    if let Some(external) = self.external.get() {
                        external.catch_up_probe(probe).await
                    } else if let Some(prober) = self.running().probers.get(probe) {
                        prober.catch_up().await
                    }
                }
                Source::Writes => {
                    if let Some(writer) = self.running().writer {
                        writer.verify().await
                    }
                }
                Source::Access(question) => access::ask(api, &self.history, question).await,
                Source::Schema(kind) => self.schemas.read(api, &self.history, kind).await,
            }
        });
        join_all(each).await;
        if !sources.is_empty() {
            self.history.record(Record::CaughtUp { sources, asked });
        }
    }

    pub async fn ask_versions(&self, node: &Node) {
        let said = node.run(&crate::machine::helper::command("versions", &[])).await;
        let running = said.ok().and_then(|said| serde_json::from_str(&said).ok());
        self.history.record(Record::Components { node: node.name.clone(), running });
    }

    async fn examine(&self, node: &Node, subject: &Subject) {
        let arguments = match subject {
            Subject::File(path) => ["file", path],
            Subject::Text(path) => ["text", path],
            Subject::Process(name) => ["process", name],
        };
        let said = node.run_quietly(&crate::machine::helper::command("examine", &arguments)).await;
        let found = said.ok().and_then(|said| serde_json::from_str(&said).ok());
        // A text may be large, and is asked for once a second.
        let is_known =
            |state: &State| state.nodes.get(&node.name).and_then(|node| node.examined.get(subject)) == Some(&found);
        if !matches!(subject, Subject::Text(_)) || !self.history.read(is_known) {
            self.history.record(Record::Examined { node: node.name.clone(), subject: subject.clone(), found });
        }
    }

    async fn ask_by_http(&self, api: &Api, request: &Arc<HttpRequest>) {
        // An Ingress may give a Service's address as its own.
        for kind in indexmap::IndexSet::from([request.kind(), kinds::SERVICE]) {
            let watcher = self.watch(api, &KindName::new(kind, None));
            // Once it is fresh its watch is enough, and waiting for an API that is down would leave a time unasked.
            if !self.history.read(|state| state.is_fresh(&Source::kind(kind), 0.0)) {
                let asked = self.history.now();
                watcher.catch_up().await;
                self.history.record(Record::CaughtUp { sources: vec![Source::kind(kind)], asked });
            }
        }
        let nodes: Vec<_> = self.followed().into_iter().map(|followed| followed.node).collect();
        http::ask(request, &nodes, &self.history).await;
    }

    /// Asks each server that may run etcd for its member's status, and records the answers. It needs no API, and
    /// returns within seconds. [`State::etcd_status`] then has the latest.
    pub async fn sample_etcd(&self) {
        let holds_data = |node: &Node| {
            self.history.read(|state| state.nodes.get(&node.name).is_some_and(|known| known.role.holds_data()))
        };
        let servers: Vec<_> = self.followed().into_iter().map(|followed| followed.node).filter(holds_data).collect();
        join_all(servers.iter().map(|server| etcd::ask(server, &self.history))).await;
    }
}
