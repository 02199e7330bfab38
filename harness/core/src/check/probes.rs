//! `api`, `service` and `dns`: the outages that a probe saw, against a budget.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::since::start;
use super::{Answer, Checker, Context, Early, Facets, Outcome, Rejudge, Since};
use crate::base::Reach;
use crate::base::text::some_of;
use crate::history::{
    Availability, Connections, NodeState, Observations, Probe, Source, State, Suspect, Target, kinds,
};
use crate::values::{Name, NodeNames, Time};
use crate::yaml::{Spanned, Validation};

/// Spans are timed to the millisecond, and a budget is not.
const ROUNDING: f64 = 0.001;

/// The keys that every probe has.
struct Budget<'a> {
    nodes: &'a [Spanned<String>],
    connections: Option<Connections>,
    longest: Option<Duration>,
    total: Option<Duration>,
    least: Option<Duration>,
    since: &'a Since,
    probe: Probe,
}

/// Declares a check with those keys. Flattening would lose the positions of errors.
macro_rules! probing {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }, $reach:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        pub struct $name {
            /// The nodes from which the probe asks. Default: all, or for `api` all servers.
            #[serde(default)]
            #[schemars(title = "Nodes")]
            nodes: NodeNames,
            /// The longest that any one outage may last.
            max_outage: Option<Time>,
            /// The longest that all outages may last together.
            max_total_outage: Option<Time>,
            /// There must be an outage at least this long.
            min_outage: Option<Time>,
            /// The one kind of connection that is judged. Default: both.
            connections: Option<Connections>,
            /// How long a request may take, from 100ms. A shorter stall is no outage. Default: 1s.
            timeout: Option<Time>,
            /// The step at whose start the probe starts. Default: the first step, or the start of a `throughout`.
            since: Since,
            $($own)*
        }

        impl $name {
            /// Only a probe on a server can ask just that one, whatever stands before the servers.
            fn reach(&self) -> Reach {
                if $reach == Reach::Api && !self.nodes.is_empty() { Reach::OwnNodes } else { $reach }
            }

            fn budget(&self) -> Budget<'_> {
                let timeout_ms = self.timeout.map_or(Probe::USUAL_TIMEOUT_MS, |time| time.0.as_millis() as u64);
                Budget {
                    nodes: &self.nodes,
                    connections: self.connections,
                    longest: self.max_outage.map(|time| time.0),
                    total: self.max_total_outage.map(|time| time.0),
                    least: self.min_outage.map(|time| time.0),
                    since: &self.since,
                    probe: Probe { target: self.target(), timeout_ms },
                }
            }
        }

        impl Checker for $name {
            fn facets(&self) -> Facets<'_> {
                Facets {
                    since: self.since.as_ref(),
                    nodes: &self.nodes,
                    version: None,
                    has_unchanged: false,
                    is_cumulative: true,
                    looks_back: true,
                    is_positive: self.min_outage.is_some(),
                    reach: self.reach(),
                    rejudge: Rejudge::Always,
                }
            }

            fn validate(&self, context: &Context<'_>) -> Validation {
                validate_budget(&self.budget(), context)
            }

            fn sources(&self) -> Vec<Source> {
                vec![Source::Probe(self.budget().probe)]
            }

            fn judge(&self, state: &State) -> Early<Answer> {
                judge_outages(&self.budget(), state)
            }
        }
    };
}

probing!(
    /// The API as a whole, which is up while any server answers; or each of the servers in `nodes`.
    Api {},
    Reach::Api
);

probing!(
    /// A Service, as each of the `nodes` reaches it.
    Service {
        /// The name of the Service.
        name: Name,
        /// The namespace of the Service. Default: `default`.
        namespace: Option<Name>,
        /// One of the Service's ports. Default: its first.
        port: Option<u16>,
        /// The path to get. Any status below 500 is an answer. Default: `/`.
        path: Option<UrlPath>,
        /// Whether the probe only connects, and sends no request.
        #[serde(default)]
        tcp: bool,
    },
    Reach::Probes
);

probing!(
    /// Cluster DNS, as each of the `nodes` reaches it.
    Dns {
        /// The whole name to look up. Default: `kubernetes.default.svc.cluster.local`.
        name: Option<String>,
    },
    Reach::Probes
);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct UrlPath(pub String);

impl TryFrom<String> for UrlPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_path = text.starts_with('/') && text.chars().all(|c| c.is_ascii_graphic());
        if is_path { Ok(Self(text)) } else { Err(format!("`{text}` is not a URL's path; write it like /healthz")) }
    }
}

impl Api {
    fn target(&self) -> Target {
        Target::Api
    }
}

impl Service {
    fn target(&self) -> Target {
        Target::Service {
            namespace: self.namespace.as_ref().map_or("default", |name| &name.0).to_owned(),
            name: self.name.0.clone(),
            port: self.port,
            path: (!self.tcp).then(|| self.path.as_ref().map_or("/", |path| &path.0).to_owned()),
        }
    }
}

impl Dns {
    fn target(&self) -> Target {
        Target::Dns(self.name.clone().unwrap_or_else(|| "kubernetes.default.svc.cluster.local".into()))
    }
}

fn validate_budget(budget: &Budget<'_>, context: &Context<'_>) -> Validation {
    let has_limit = budget.longest.or(budget.total).or(budget.least).is_some();
    context.require(has_limit, "this probe has no budget", "give `max-outage`, `max-total-outage` or `min-outage`")?;
    context.require(budget.probe.timeout_ms >= 100, "this timeout is shorter than a tick", "give 100ms or more")?;
    let has_agents = budget.nodes.iter().any(|node| node.starts_with("agent"));
    context.require(budget.probe.target != Target::Api || !has_agents, "an agent serves no API", "name servers")
}

fn judge_outages(budget: &Budget<'_>, state: &State) -> Early<Answer> {
    start(state, budget.since)?;
    let from = state.start_of(budget.since.as_ref().map(|name| name.as_str())).map_or(0.0, |step| step.at);
    let target = &budget.probe.target;
    let unmeasured = || Answer::unknown("the probe has not reported yet");
    let seen = state.probes.get(&budget.probe).ok_or_else(unmeasured)?;
    let to = seen.windows.last().map(|(_, to)| *to).filter(|to| *to >= from).ok_or_else(unmeasured)?;
    let window = (from, to);
    let nodes = state
        .vantages_of(target)
        .into_iter()
        .filter(|node| node.is_among(budget.nodes) && node.removed.is_none_or(|removed| removed > from));
    let nodes: Vec<_> = nodes.filter(|node| *target != Target::Api || node.role.serves_api()).collect();
    if nodes.is_empty() {
        return Ok(Answer::pending("no node is selected, so there is no place to ask from"));
    }
    let subjects = match target {
        Target::Api if !budget.nodes.is_empty() => {
            nodes.iter().map(|server| of_server(seen, server, budget.connections, window)).collect()
        }
        _ => vec![as_a_whole(seen, target, &nodes, budget.connections, window)],
    };
    let is_over = |found: &Availability| {
        let limits = [(budget.longest, found.longest()), (budget.total, found.total())];
        limits.iter().any(|(limit, seconds)| limit.is_some_and(|limit| *seconds > limit.as_secs_f64() + ROUNDING))
    };
    let is_short = |found: &Availability| {
        budget.least.is_some_and(|least| found.outages.is_empty() || found.longest() < least.as_secs_f64())
    };
    // An outage, or a time that nobody saw, is going on. Its end decides whether it is too long, or long enough.
    let is_open = |found: &Availability| {
        found.at_worst().is_down_at(to)
            && (budget.longest.or(budget.total).is_some() || (found.is_open && is_short(found)))
    };
    let outcome = if subjects.iter().any(|(_, found)| is_over(found)) {
        Outcome::Impossible
    } else if subjects.iter().any(|(_, found)| is_over(&found.at_worst())) {
        Outcome::Void
    } else if subjects.iter().any(|(_, found)| is_short(found) && !found.is_open) {
        Outcome::Pending
    } else if subjects.iter().any(|(_, found)| is_open(found)) {
        Outcome::Open
    } else {
        Outcome::Met
    };
    let seen = some_of(subjects.iter().map(|(subject, found)| format!("{subject}: {found}")), "\n");
    // What is wrong now says nothing of an outage that is over.
    let is_down = subjects.iter().any(|(_, found)| found.is_open);
    Ok(Answer::new(outcome, seen).suspecting(if is_down { suspects(target, &nodes) } else { Vec::new() }))
}

fn suspects(target: &Target, nodes: &[&NodeState]) -> Vec<Suspect> {
    let names = nodes.iter().map(|node| node.name.clone());
    match target {
        Target::Api => vec![Suspect::Api],
        Target::Dns(_) => names.map(Suspect::Dns).collect(),
        Target::Service { namespace, name, .. } => {
            let service = Suspect::Object { kind: kinds::SERVICE.into(), title: format!("{namespace}/{name}") };
            [service].into_iter().chain(names.map(Suspect::Routing)).collect()
        }
    }
}

/// The target's name, and its availability as these nodes saw it together.
pub fn as_a_whole(
    seen: &Observations,
    target: &Target,
    nodes: &[&NodeState],
    only: Option<Connections>,
    window: (f64, f64),
) -> (String, Availability) {
    let vantages: Vec<_> = nodes.iter().map(|node| node.vantage()).collect();
    (target.to_string(), seen.availability(target, &vantages, only, window))
}

/// A name for one server's API, and its availability.
pub fn of_server(
    seen: &Observations,
    server: &NodeState,
    only: Option<Connections>,
    window: (f64, f64),
) -> (String, Availability) {
    let (subject, found) = as_a_whole(seen, &Target::Api, &[server], only, seen.part_for(&server.vantage(), window));
    (format!("{subject} of {}", server.name), found)
}

#[cfg(test)]
mod tests;
