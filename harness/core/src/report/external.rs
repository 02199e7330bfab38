//! What a cell's result says of an external cluster: its hop, what was broken before, and what was not seen.

use serde::{Deserialize, Serialize};

use crate::base::text::{counted, indented, some_of};
use crate::history::{ExternalCluster, Hop, State, kinds};

/// An API server ends each watch now and then, and the moment until the next one is not worth a line.
const SHORTEST_BLIND_SECONDS: f64 = 1.0;
const MOST_LINES_TOLD: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct ExternalResult {
    pub address: String,
    pub has_hopped: bool,
    pub versions: Hop,
    /// The same in words.
    pub hop: Vec<String>,
    /// What `healthy` has left out, unless it recovered or got worse.
    pub broken_at_start: Vec<String>,
    /// What the verdict says nothing of.
    pub not_seen: Vec<String>,
}

impl ExternalResult {
    /// There is none for a cluster that hopcheck made, or that it could not begin on.
    pub fn of(state: &State) -> Option<Self> {
        let cluster = state.external.as_deref().filter(|_| state.step_number.is_some())?;
        let defects = cluster.broken_at_start.iter().map(|defect| {
            let ending = if cluster.recovered.contains(&defect.subject) { ", and recovered" } else { "" };
            format!("{}{ending}", defect.what)
        });
        Some(Self {
            address: cluster.address.clone(),
            has_hopped: cluster.hop.is_seen(),
            versions: cluster.hop.clone(),
            hop: cluster.hop.lines(),
            broken_at_start: defects.collect(),
            not_seen: not_seen(state, cluster),
        })
    }

    /// Each part as a heading with its lines.
    pub fn told(&self) -> impl Iterator<Item = String> {
        let parts = [
            (if self.has_hopped { "the hop" } else { "no hop was seen" }, self.hop.clone()),
            ("already broken at the start", self.broken_at_start.clone()),
            ("not seen, and so not judged", self.not_seen.clone()),
        ];
        let parts = parts.into_iter().filter(|(_, lines)| !lines.is_empty());
        parts.map(|(heading, mut lines)| {
            let more = lines.len().saturating_sub(MOST_LINES_TOLD);
            lines.truncate(MOST_LINES_TOLD);
            lines.extend((more > 0).then(|| format!("and {more} more, which run.json lists")));
            format!("{heading}:\n{}", indented(&lines.join("\n"), "  "))
        })
    }
}

fn not_seen(state: &State, cluster: &ExternalCluster) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in &cluster.forbidden {
        let lost = match kind.as_str() {
            kinds::SECRET => "Secrets, and so Helm releases".to_owned(),
            kinds::LEASE => "Leases, and so whether kubelets and controllers still run".to_owned(),
            _ => format!("objects of the kind {kind}"),
        };
        lines.push(format!("{lost}: the credential may not list them"));
    }
    if !cluster.has_probes {
        lines.push("whether a new pod starts and reaches Services and DNS: that needs probes".into());
    }
    if state.checkups.surveyed.iter().any(|name| name.starts_with("webhook/")) {
        lines.push("whether webhooks answer: only their Services and pods are looked at".into());
    }
    let unread: Vec<_> = state.nodes.keys().filter(|node| !cluster.machines.contains(*node)).cloned().collect();
    if !unread.is_empty() {
        let nodes = if cluster.machines.is_empty() { counted(unread.len(), "node") } else { some_of(unread, ", ") };
        lines.push(format!("the units, logs and denials of {nodes}: that needs --hosts"));
    }
    let blind = cluster.blind_times.iter().filter_map(|span| {
        let seconds = span.to.min(state.now) - span.from;
        let why = span.failure.as_deref().unwrap_or_default();
        (seconds >= SHORTEST_BLIND_SECONDS).then(|| format!("{seconds:.1}s from {:.1}s on ({why})", span.from))
    });
    let blind: Vec<_> = blind.collect();
    if !blind.is_empty() {
        lines.push(format!("changes as they happened, for {}", some_of(blind, ", ")));
    }
    lines
}
