//! What probes saw, and the outages that follow from it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Clocks are matched up only this well, so a shorter gap between two spans is none.
const CLOCK_SLACK: f64 = 0.05;

/// One failed request must not read as 0.0s.
const SHORTEST_SHOWN: f64 = 0.1;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Probe {
    pub target: Target,
    pub timeout_ms: u64,
}

impl Probe {
    pub const USUAL_TIMEOUT_MS: u64 = 1000;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Api,
    /// With no path, it is only connected to.
    Service {
        namespace: String,
        name: String,
        port: Option<u16>,
        path: Option<String>,
    },
    Dns(String),
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Api => f.write_str("the API"),
            Self::Service { namespace, name, .. } => write!(f, "the Service {namespace}/{name}"),
            Self::Dns(_) => f.write_str("cluster DNS"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Connections {
    New,
    Reused,
}

/// A stretch of time, in the history's seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    /// Why requests failed in it, if they did.
    pub failure: Option<String>,
}

impl Span {
    pub fn seconds(&self) -> f64 {
        self.to - self.from
    }
}

/// All that one probe saw.
#[derive(Clone, Default)]
pub struct Observations {
    by_node: BTreeMap<String, BTreeMap<Connections, Vec<Span>>>,
    /// The times in which the probe was meant to run, up to where it has been caught up with.
    pub windows: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Status<'a> {
    Up,
    Down(&'a str),
    Unseen,
}

/// What is known of one node besides its probe.
pub struct Vantage<'a> {
    pub node: &'a str,
    /// When hopcheck took its power away.
    pub switched_off: &'a [f64],
    pub removed: Option<f64>,
}

/// The outages of one subject in one window, and the times in which nobody looked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Availability {
    pub outages: Vec<Span>,
    pub unknown: Vec<Span>,
    /// An outage was still going on when the probe was last asked, so it lasted longer than its span.
    #[serde(default)]
    pub is_open: bool,
}

impl Availability {
    /// Whether an outage reaches this time.
    pub fn is_down_at(&self, time: f64) -> bool {
        self.outages.last().is_some_and(|last| last.to >= time)
    }

    pub fn longest(&self) -> f64 {
        self.outages.iter().map(Span::seconds).fold(0.0, f64::max)
    }

    pub fn total(&self) -> f64 {
        self.outages.iter().fold(0.0, |total, span| total + span.seconds())
    }

    /// As it would be if every unknown time were an outage.
    pub fn at_worst(&self) -> Self {
        let mut spans: Vec<_> = self.outages.iter().chain(&self.unknown).cloned().collect();
        spans.sort_by(|a, b| a.from.total_cmp(&b.from));
        let mut worst = Self::default();
        spans.into_iter().for_each(|span| extend(&mut worst.outages, span));
        worst
    }
}

impl std::fmt::Display for Availability {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.outages.iter().max_by(|a, b| a.seconds().total_cmp(&b.seconds())) {
            None => f.write_str("no outage")?,
            Some(longest) => {
                let count = crate::base::text::counted(self.outages.len(), "outage");
                let why = longest.failure.as_deref().unwrap_or_default();
                write!(
                    f,
                    "{count} of {:.1}s in all, the longest {:.1}s from {:.1}s on ({why})",
                    self.total().max(SHORTEST_SHOWN),
                    longest.seconds().max(SHORTEST_SHOWN),
                    longest.from
                )?
            }
        }
        if self.is_open {
            f.write_str("; it was still down when last asked")?;
        }
        match self.unknown.first() {
            Some(first) => write!(
                f,
                "; unknown for {:.1}s, first at {:.1}s",
                self.unknown.iter().map(Span::seconds).sum::<f64>(),
                first.from
            ),
            None => Ok(()),
        }
    }
}

fn extend(spans: &mut Vec<Span>, next: Span) {
    match spans.last_mut() {
        Some(last) if next.from <= last.to => last.to = last.to.max(next.to),
        _ => spans.push(next),
    }
}

impl Observations {
    pub fn add(&mut self, node: &str, connections: Connections, mut span: Span) {
        let spans = self.by_node.entry(node.to_owned()).or_default().entry(connections).or_default();
        if let Some(last) = spans.last_mut().filter(|last| span.from < last.to + CLOCK_SLACK) {
            (span.from, span.to) = (last.to, span.to.max(last.to));
            if last.failure.is_some() == span.failure.is_some() {
                last.to = span.to;
                return;
            }
        }
        spans.push(span);
    }

    pub fn has_run_on(&self, node: &str) -> bool {
        self.by_node.contains_key(node)
    }

    /// The time up to which this node has reported on both kinds of connection.
    pub fn end_on(&self, node: &str) -> Option<f64> {
        let end = |connections| Some(self.by_node.get(node)?.get(&connections)?.last()?.to);
        Some(end(Connections::New)?.min(end(Connections::Reused)?))
    }

    /// `None` before the node's probe began, and after the node was removed.
    fn status(&self, vantage: &Vantage<'_>, only: Option<Connections>, is_api: bool, time: f64) -> Option<Status<'_>> {
        let channels =
            self.by_node.get(vantage.node).filter(|_| vantage.removed.is_none_or(|removed| time < removed))?;
        let of_channel = |connections| {
            let spans = channels.get(&connections).map_or(&[][..], Vec::as_slice);
            let next = spans.partition_point(|span| span.from <= time);
            let latest = &spans[next.checked_sub(1)?];
            let is_in_this_gap =
                |off: &f64| *off <= time && *off >= latest.from && spans.get(next).is_none_or(|next| *off < next.from);
            Some(match &latest.failure {
                Some(why) if time < latest.to => Status::Down(why),
                None if time < latest.to => Status::Up,
                // A server with no power has no probe either, and is known to serve nothing.
                _ if is_api && vantage.switched_off.iter().any(is_in_this_gap) => Status::Down("the node was off"),
                _ => Status::Unseen,
            })
        };
        let asked =
            [Connections::New, Connections::Reused].into_iter().filter(|kind| only.is_none_or(|only| only == *kind));
        let statuses: Vec<_> = asked.map(of_channel).collect::<Option<_>>()?;
        statuses.into_iter().min_by_key(|status| (!matches!(status, Status::Down(_)), *status != Status::Unseen))
    }

    /// The API is up while any of these servers answers. Anything else is down while any of these nodes finds it so.
    pub fn availability(
        &self,
        target: &Target,
        vantages: &[Vantage<'_>],
        only: Option<Connections>,
        (from, to): (f64, f64),
    ) -> Availability {
        let spans = self.by_node.values().flat_map(BTreeMap::values).flatten();
        let of_nodes = vantages.iter().flat_map(|vantage| vantage.switched_off.iter().copied().chain(vantage.removed));
        let edges =
            spans.flat_map(|span| [span.from, span.to]).chain(of_nodes).filter(|time| (from..to).contains(time));
        let mut edges: Vec<_> = edges.chain([from, to]).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let is_api = *target == Target::Api;
        let mut found = Availability::default();
        for pair in edges.windows(2) {
            let statuses =
                vantages.iter().filter_map(|vantage| self.status(vantage, only, is_api, pair[0].midpoint(pair[1])));
            let precedence = |status: &Status<'_>| match status {
                Status::Down(_) if is_api => 3,
                Status::Down(_) => 0,
                Status::Up => 1,
                Status::Unseen => 2,
            };
            let span = |failure: Option<&str>| Span { from: pair[0], to: pair[1], failure: failure.map(str::to_owned) };
            match statuses.min_by_key(precedence) {
                Some(Status::Up) => {}
                Some(Status::Down(why)) => extend(&mut found.outages, span(Some(why))),
                Some(Status::Unseen) | None => extend(&mut found.unknown, span(None)),
            }
        }
        found.is_open = found.is_down_at(to);
        found
    }

    /// The part of a window in which this node was there to be probed.
    pub fn part_for(&self, vantage: &Vantage<'_>, (from, to): (f64, f64)) -> (f64, f64) {
        let channels = self.by_node.get(vantage.node).into_iter().flat_map(BTreeMap::values);
        let from = channels.filter_map(|spans| spans.first()).map(|span| span.from).fold(from, f64::max);
        (from, to.min(vantage.removed.unwrap_or(to)).max(from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One character a second: `+` answered, `-` failed, and a space was not observed.
    fn seen(target: Target, nodes: &[&str], switched_off: &[f64]) -> (f64, f64, f64) {
        let mut observations = Observations::default();
        let names = ["a", "b"];
        for (name, marks) in names.iter().zip(nodes) {
            for (second, mark) in marks.chars().enumerate().filter(|(_, mark)| *mark != ' ') {
                let span =
                    Span { from: second as f64, to: second as f64 + 1.0, failure: (mark == '-').then(String::new) };
                observations.add(name, Connections::New, span.clone());
                observations.add(name, Connections::Reused, span);
            }
        }
        let vantages = names.map(|node| Vantage { node, switched_off, removed: None });
        let found = observations.availability(&target, &vantages, None, (0.0, nodes[0].len() as f64));
        (found.longest(), found.total(), found.at_worst().longest())
    }

    #[test]
    fn the_api_needs_one_server_and_a_service_needs_every_node() {
        let nodes = ["+--++-", "++--++"];
        assert_eq!(seen(Target::Api, &nodes, &[]), (1.0, 1.0, 1.0));
        assert_eq!(seen(Target::Dns(String::new()), &nodes, &[]), (3.0, 4.0, 3.0));
    }

    #[test]
    fn a_gap_is_unknown_unless_the_server_was_switched_off() {
        assert_eq!(seen(Target::Api, &["+-  -+"], &[]), (1.0, 2.0, 4.0));
        assert_eq!(seen(Target::Api, &["++  ++", "+----+"], &[]), (0.0, 0.0, 2.0));
        assert_eq!(seen(Target::Api, &["++  -+"], &[1.5]), (3.0, 3.0, 3.0));
        assert_eq!(seen(Target::Api, &["  ++++"], &[]), (0.0, 0.0, 2.0));
    }
}
