//! Keeps one probe running on the nodes, and what it sees in the history. The other end is node/probe.py.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Connections, Done, Probe, Record, Span, State, Stop, Target, kinds};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::follower::{Follower, Listener};
use crate::api::{Api, ApiError, PORT, Resource};
use crate::live::History;
use crate::machine::Node;

pub struct Prober {
    helpers: Arc<Helpers>,
    began: std::sync::OnceLock<f64>,
    _following_the_service: Option<AbortOnDropHandle<()>>,
}

/// The probe's helper on each node.
struct Helpers {
    probe: Probe,
    history: Arc<History>,
    /// What the helpers are told to ask. They need no API for it, and so go on while that is down.
    address: Mutex<Value>,
    running: Mutex<HashMap<String, (Node, Arc<Follower>)>>,
}

/// The Service behind a target. The API has none, since each server is asked directly.
pub async fn service_of(target: &Target, api: &Api) -> Done<Option<Value>> {
    let services = Resource::built_in("v1", "Service");
    let absent =
        || Stop::failed(format!("{target} does not exist when its probe must start; name a later step with `since`"));
    match target {
        Target::Api => Ok(None),
        Target::Dns(_) => {
            let found =
                api.get(&format!("{}?labelSelector=k8s-app%3Dkube-dns", services.path(Some("kube-system")))).await?;
            Ok(Some(list(&found["items"]).first().cloned().ok_or_else(absent)?))
        }
        Target::Service { namespace, name, .. } => match api.get(&services.object_path(Some(namespace), name)).await {
            Err(ApiError::Refused { code: 404, .. }) => Err(absent()),
            found => Ok(Some(found?)),
        },
    }
}

/// Where and how a target is asked. It is `None` for a Service with no cluster IP.
pub fn address_of(target: &Target, service: Option<&Value>) -> Option<Value> {
    let (protocol, port, path) = match target {
        Target::Api => {
            let path = "/api/v1/namespaces/default";
            return Some(json!({"protocol": "api", "host": "127.0.0.1", "port": PORT, "path": path}));
        }
        Target::Dns(name) => ("dns", Some(53), Some(name)),
        Target::Service { port, path, .. } => (if path.is_some() { "http" } else { "tcp" }, *port, path.as_ref()),
    };
    let service = service?;
    let host: std::net::IpAddr = service.text("/spec/clusterIP").parse().ok()?;
    let port = port.map_or(service.number("/spec/ports/0/port"), u64::from);
    Some(json!({"protocol": protocol, "host": host, "port": port, "path": path}))
}

/// The target's address, if the Service that was `first` seen behind it now has another than this.
pub fn moved_address(state: &State, target: &Target, first: &Value, address: &Value) -> Option<Value> {
    let service = state.object(kinds::SERVICE, &first.title()).filter(|now| now.version() > first.version());
    address_of(target, service).filter(|now| now != address)
}

impl Prober {
    pub async fn new(probe: Probe, api: &Api, history: Arc<History>) -> Done<Self> {
        let service = service_of(&probe.target, api).await?;
        let address = address_of(&probe.target, service.as_ref())
            .ok_or_else(|| Stop::failed(format!("{} has no cluster IP to probe", probe.target)))?;
        let helpers = Arc::new(Helpers { probe, history, address: address.into(), running: Mutex::default() });
        let following = service.map(|service| {
            crate::live::spawn(format!("the probe of {}", helpers.probe.target), helpers.clone().follow(service))
        });
        Ok(Self { helpers, began: Default::default(), _following_the_service: following })
    }

    /// Runs it on just these nodes from now on, or on the servers among them. Returns once each has reported.
    pub async fn run_on(&self, nodes: &[(Node, bool)]) {
        let helpers = &self.helpers;
        let wanted = nodes.iter().filter(|(_, is_server)| *is_server || helpers.probe.target != Target::Api);
        let mut started = Vec::new();
        {
            let mut running = helpers.running.lock();
            running.retain(|name, _| nodes.iter().any(|(node, _)| node.name == *name));
            for (node, _) in wanted {
                running.entry(node.name.clone()).or_insert_with(|| {
                    let follower = helpers.start_on(node);
                    started.push(follower.clone());
                    (node.clone(), follower)
                });
            }
        }
        join_all(started.iter().map(|follower| follower.catch_up())).await;
        self.began.get_or_init(|| helpers.history.now());
    }

    pub async fn catch_up(&self) {
        let Helpers { probe, history, .. } = &*self.helpers;
        let to = history.now();
        self.helpers.catch_up().await;
        history.record(Record::Measured { probe: probe.clone(), from: self.began.get().copied().unwrap_or(to), to });
    }
}

impl Helpers {
    fn start_on(&self, node: &Node) -> Arc<Follower> {
        let mut address = self.address.lock().clone();
        address["timeout"] = (self.probe.timeout_ms as f64 / 1000.0 * self.history.time_scale.0).into();
        let listener = ProbeListener {
            probe: self.probe.clone(),
            node: node.name.clone(),
            history: self.history.clone(),
            offset: f64::MAX,
        };
        Arc::new(Follower::start(node.clone(), "probe", vec![address.to_string()], listener))
    }

    async fn catch_up(&self) {
        let followers: Vec<_> = self.running.lock().values().map(|(_, follower)| follower.clone()).collect();
        join_all(followers.iter().map(|follower| follower.catch_up())).await;
    }

    /// Starts the helpers anew whenever the Service gets another address, as one that is made again does.
    async fn follow(self: Arc<Self>, first: Value) {
        loop {
            let moved = |state: &State| moved_address(state, &self.probe.target, &first, &self.address.lock());
            let address = self.history.until(moved).await;
            self.catch_up().await;
            *self.address.lock() = address;
            for (node, follower) in self.running.lock().values_mut() {
                *follower = self.start_on(node);
            }
        }
    }
}

/// By the node's own clock, which read `now` as this was sent.
#[derive(Deserialize)]
pub struct Message {
    pub connections: Connections,
    pub now: f64,
    #[serde(flatten)]
    pub span: Span,
}

struct ProbeListener {
    probe: Probe,
    node: String,
    history: Arc<History>,
    /// From the node's clock to the history's. The message that came the fastest tells it best.
    offset: f64,
}

impl Listener for ProbeListener {
    type Message = Message;

    fn hear(&mut self, Message { connections, now, span }: Message) {
        self.offset = self.offset.min(self.history.now() - now);
        let [from, to] = [span.from, span.to].map(|time| ((time + self.offset) * 1000.0).round() / 1000.0);
        self.history.record(Record::Probed {
            probe: self.probe.clone(),
            node: self.node.clone(),
            connections,
            span: Span { from, to, ..span },
        });
    }

    /// The time until it is back is in no span, and so unknown. Its clock may have started anew by then.
    fn lost(&mut self, _: String) {
        self.offset = f64::MAX;
    }

    fn found(&mut self) {}
}
