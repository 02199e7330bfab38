//! `logs`: lines that units or pods have logged since a step.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::common::select::{in_namespace, visible};
use super::common::since::start;
use super::common::tally::{count_lines, is_followed, needs_one, tally, validate_absent, wanted_text};
use super::{Answer, Checker, Context, Early, Facets, Rejudge, Since};
use crate::base::Reach;
use crate::base::object::Object;
use crate::history::{LogSource, NodeState, Position, Source, State, Suspect, kinds};
use crate::values::{Absent, Count, NodeNames, Pattern, Selector};
use crate::yaml::Validation;

/// A line that must exist, or be `absent`, in the log of a `unit` or of pods.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Logs {
    /// The systemd unit whose log is read. Give this, or the keys that select pods.
    pub unit: Option<String>,
    /// The name of the pod whose log is read.
    pub name: Option<String>,
    /// The labels of the pods whose logs are read.
    pub selector: Option<Selector>,
    /// The namespace of those pods, or `'*'` for all. Default: `default`.
    pub namespace: Option<String>,
    /// The container of those pods. Default: all.
    pub container: Option<String>,
    /// The nodes whose logs are read. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    pub nodes: NodeNames,
    /// What a line must match.
    pub message: Option<Pattern>,
    /// What no line may match, or `true` to say that of `message`.
    pub absent: Option<Absent>,
    /// How many lines match. Default: at least one.
    pub count: Option<Count>,
    /// The step at whose start the search begins. Default: the first step.
    pub since: Since,
}

impl Logs {
    /// Whether the keys mean this pod, on whichever node it is.
    pub(super) fn selects(&self, pod: &Value) -> bool {
        self.unit.is_none()
            && in_namespace(self.namespace.as_deref(), "default", pod.namespace())
            && self.name.as_ref().is_none_or(|name| name == pod.name())
            && self.selector.as_ref().is_none_or(|selector| selector.matches(pod.labels()))
    }

    pub(super) fn selects_container(&self, container: &str) -> bool {
        self.container.as_ref().is_none_or(|wanted| wanted == container)
    }
}

/// Answers early if one of these logs comes through the API, and lines of it are missing.
fn are_whole(state: &State, logs: &[(&NodeState, &LogSource)], since: Position) -> Early<()> {
    let Some(cluster) = &state.external else { return Ok(()) };
    for (_, source) in logs {
        if let Some((_, why)) = cluster.log_gaps.get(*source).filter(|(position, _)| *position >= since) {
            return Err(Answer::unknown(format!("lines of the log {source} may be missing: {why}")));
        }
        if let Some(why) = cluster.blind_logs.get(*source) {
            return Err(Answer::unknown(format!("the log {source} cannot be read: {why}")));
        }
    }
    Ok(())
}

impl Checker for Logs {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: self.since.as_ref(),
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: true,
            looks_back: true,
            is_positive: matches!(self.absent, None | Some(Absent::Flag(false))) && needs_one(self.count),
            reach: if self.unit.is_some() { Reach::Hosts } else { Reach::Api },
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        validate_absent(self.message.as_ref(), self.absent.as_ref(), self.count, context)?;
        let is_of_pods =
            self.name.is_some() || self.selector.is_some() || self.namespace.is_some() || self.container.is_some();
        context.require(
            is_of_pods != self.unit.is_some(),
            "this check must name one kind of log",
            "give `unit`, or a pod's `name`, `selector` or `namespace`",
        )?;
        let has_text = self.message.is_some() || matches!(self.absent, Some(Absent::Pattern(_)));
        context.require(has_text, "this check looks for no text", "give `message` or `absent`")
    }

    fn sources(&self) -> Vec<Source> {
        match self.unit {
            Some(_) => vec![Source::Nodes],
            None => vec![Source::Nodes, Source::kind(kinds::POD)],
        }
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let since = start(state, &self.since)?;
        let (message, count) = wanted_text(self.message.as_ref(), self.absent.as_ref(), self.count);
        let nodes = || state.nodes.values().filter(|node| node.is_among(&self.nodes));
        if nodes().next().is_none() {
            return Err(Answer::pending("no node is selected"));
        }
        let pods: Vec<&Value> = (state.ever(kinds::POD).map(|seen| &*seen.object))
            .filter(|pod| {
                self.selects(pod)
                    && (self.nodes.is_empty() || nodes().any(|node| node.hostname == pod.text("/spec/nodeName")))
            })
            .collect();
        let is_wanted = |container: &str| self.selects_container(container);
        let mut by_title: HashMap<_, Vec<_>> = HashMap::new();
        pods.iter().for_each(|pod| by_title.entry((pod.namespace(), pod.name())).or_default().push(*pod));
        let namesakes = |source: &LogSource| match source {
            LogSource::Pod { namespace, name, container, .. } if is_wanted(container) => {
                by_title.get(&(namespace.as_str(), name.as_str())).cloned().unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let is_selected = |node: &NodeState, source: &LogSource| match source {
            LogSource::Unit(unit) => self.unit.as_ref().is_some_and(|wanted| node.unit_for(wanted) == unit),
            // Only labels can select one pod of a name and not another, which the watch may never have seen.
            LogSource::Pod { .. } => namesakes(source).iter().any(|pod| self.selector.is_none() || source.is_of(pod)),
        };
        let logs: Vec<_> = nodes()
            .flat_map(|node| node.logs.iter().map(move |source| (node, source)))
            .filter(|(node, source)| is_selected(node, source))
            .collect();
        let (found, seen) =
            count_lines(state, since, &logs, message, |text| message.is_none_or(|message| message.matches(text)));

        let has_run = |pod: &Value| {
            pod.containers()
                .any(|container| is_wanted(container.text("/name")) && !container.text("/containerID").is_empty())
        };
        let read: HashSet<_> = (logs.iter())
            .flat_map(|(_, source)| namesakes(source).into_iter().filter(|pod| source.is_of(pod)))
            .map(Object::uid)
            .collect();
        let unread = pods.iter().find(|pod| has_run(pod) && !read.contains(pod.uid()));
        let coverage =
            is_followed(nodes()).and(are_whole(state, &logs, since)).and_then(|()| match (&self.unit, unread) {
                (Some(unit), _) if logs.is_empty() => {
                    Err(Answer::pending(format!("no log of a unit {unit} has been read")))
                }
                (None, _) if pods.is_empty() => {
                    visible(state, kinds::POD).and(Err(Answer::pending("no pod is selected")))
                }
                (None, _) if logs.is_empty() => Err(Answer::pending("no container of the selected pods has a log")
                    .suspecting(pods.iter().map(|pod| Suspect::object(pod)).collect())),
                (_, Some(pod)) => Err(Answer::unknown(format!("the log of {} has not been read", pod.title()))),
                (None, None) => visible(state, kinds::POD),
                _ => Ok(()),
            });
        tally(count, found, seen, coverage)
    }
}

#[cfg(test)]
mod tests;
