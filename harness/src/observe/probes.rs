//! Keeps one probe running on the nodes, and what it sees in the history. The other end is node/probe.py.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Connections, Done, Probe, Record, Span, Stop, Target};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::follower::{Follower, Listener};
use crate::api::{Api, ApiError, PORT, Resource};
use crate::live::History;
use crate::machine::Node;

pub struct Prober {
    probe: Probe,
    history: Arc<History>,
    /// What the helper is told to ask.
    address: Value,
    followers: Mutex<HashMap<String, Arc<Follower>>>,
    began: std::sync::OnceLock<f64>,
}

/// A Service's address is looked up once, so that the probe goes on while the API is down.
async fn address_of(target: &Target, api: &Api) -> Done<Value> {
    let services = Resource::built_in("v1", "Service");
    let absent =
        || Stop::failed(format!("{target} does not exist when its probe must start; name a later step with `since`"));
    let (service, protocol, port, path) = match target {
        Target::Api => {
            return Ok(
                json!({"protocol": "api", "host": "127.0.0.1", "port": PORT, "path": "/api/v1/namespaces/default"}),
            );
        }
        Target::Dns(name) => {
            let found =
                api.get(&format!("{}?labelSelector=k8s-app%3Dkube-dns", services.path(Some("kube-system")))).await?;
            (list(&found["items"]).first().cloned().ok_or_else(absent)?, "dns", Some(53), Some(name))
        }
        Target::Service { namespace, name, port, path } => {
            match api.get(&services.object_path(Some(namespace), name)).await {
                Err(ApiError::Refused { code: 404, .. }) => return Err(absent()),
                found => (found?, if path.is_some() { "http" } else { "tcp" }, *port, path.as_ref()),
            }
        }
    };
    let host: std::net::IpAddr = service
        .text("/spec/clusterIP")
        .parse()
        .map_err(|_| Stop::failed(format!("{target} has no cluster IP to probe")))?;
    Ok(
        json!({"protocol": protocol, "host": host, "port": port.map_or(service.number("/spec/ports/0/port"), u64::from), "path": path}),
    )
}

impl Prober {
    pub async fn new(probe: Probe, api: &Api, history: Arc<History>) -> Done<Self> {
        let mut address = address_of(&probe.target, api).await?;
        address["timeout"] = (probe.timeout_ms as f64 / 1000.0 * history.time_scale.0).into();
        Ok(Self { probe, history, address, followers: Mutex::default(), began: Default::default() })
    }

    /// Runs it on just these nodes from now on, or on the servers among them. Returns once each has reported.
    pub async fn run_on(&self, nodes: &[(Node, bool)]) {
        let wanted = nodes.iter().filter(|(_, is_server)| *is_server || self.probe.target != Target::Api);
        let started = {
            let mut followers = self.followers.lock();
            followers.retain(|name, _| nodes.iter().any(|(node, _)| node.name == *name));
            let new: Vec<_> = wanted.map(|(node, _)| node).filter(|node| !followers.contains_key(&node.name)).collect();
            let start = |node: &Node| {
                let listener = ProbeListener {
                    probe: self.probe.clone(),
                    node: node.name.clone(),
                    history: self.history.clone(),
                    offset: f64::MAX,
                };
                let follower =
                    Arc::new(Follower::start(node.clone(), "probe", vec![self.address.to_string()], listener));
                followers.insert(node.name.clone(), follower.clone());
                follower
            };
            new.into_iter().map(start).collect::<Vec<_>>()
        };
        join_all(started.iter().map(|follower| follower.catch_up())).await;
        self.began.get_or_init(|| self.history.now());
    }

    pub async fn catch_up(&self) {
        let to = self.history.now();
        let followers: Vec<_> = self.followers.lock().values().cloned().collect();
        join_all(followers.iter().map(|follower| follower.catch_up())).await;
        self.history.record(Record::Measured {
            probe: self.probe.clone(),
            from: self.began.get().copied().unwrap_or(to),
            to,
        });
    }
}

/// By the node's own clock, which read `now` as this was sent.
#[derive(Deserialize)]
struct Message {
    connections: Connections,
    now: f64,
    #[serde(flatten)]
    span: Span,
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
