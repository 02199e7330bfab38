//! `events`, `logs` and `webhook`: checks that count entries since a step.

use serde_json::Value;

use super::select::in_namespace;
use super::{Answer, Early, visible};
use crate::diagnosis::Suspect;
use crate::history::{Line, LogSource, NodeState, Position, State, kinds};
use crate::object::Object;
use crate::scenario::check::{EventType, Events, Logs, Since, WebhookCalls};
use crate::scenario::values::{Absent, Count, Pattern};
use crate::text::{clipped, counted, some_of};

/// A webhook's pods are in kube-system, and are called this and then its name.
pub const WEBHOOK_PREFIX: &str = "hopcheck-webhook-";

pub fn start(state: &State, since: &Since) -> Early<Position> {
    let name = since.as_ref().map(|name| name.as_str());
    state
        .start_of(name)
        .map(|step| step.position)
        .ok_or_else(|| Answer::pending(format!("the step {} has not started", name.unwrap_or_default())))
}

/// How things stood as the step `since` ended.
pub fn baseline<'a>(state: &'a State, since: &Since) -> Early<&'a State> {
    let name = since.as_ref().map(|name| name.as_str());
    state
        .at_end_of(name)
        .ok_or_else(|| Answer::pending(format!("the step {} has not ended", name.unwrap_or("before this one"))))
}

/// The text to look for, and how often it may occur.
fn wording<'a>(
    message: Option<&'a Pattern>,
    absent: Option<&'a Absent>,
    count: Option<Count>,
) -> (Option<&'a Pattern>, Count) {
    match absent {
        Some(Absent::Pattern(pattern)) => (Some(pattern), Count::exactly(0)),
        Some(Absent::Flag(true)) => (message, Count::exactly(0)),
        _ => (message, count.unwrap_or(Count::AT_LEAST_ONE)),
    }
}

/// Entries are never taken back, so too many is final, and enough is final where there is no maximum.
/// Anything else holds only if `coverage` says that nothing went unread.
pub fn tally(count: Count, found: u64, seen: String, coverage: Early<()>) -> Early<Answer> {
    if count.exceeded_by(found) {
        return Ok(Answer::impossible(seen));
    }
    if !(count.holds(found) && count.max.is_none() && found > 0) {
        coverage?;
    }
    Ok(if count.holds(found) { Answer::met(seen) } else { Answer::pending(seen) })
}

pub fn events(check: &Events, state: &State) -> Early<Answer> {
    let since = start(state, &check.since)?;
    let (message, count) = wording(check.message.as_ref(), check.absent.as_ref(), check.count);
    let has_labels = |about: &Value| {
        let objects = state.ever(&about.text("/kind").to_lowercase());
        let mut same = objects.filter(|seen| {
            seen.object.name() == about.text("/name") && seen.object.namespace() == about.text("/namespace")
        });
        check.selector.as_ref().is_none_or(|selector| same.any(|seen| selector.matches(seen.object.labels())))
    };
    let is_in_scope = |event: &Value| {
        let about = &event["involvedObject"];
        let reporters = [event.text("/source/host"), event.text("/reportingInstance")];
        in_namespace(check.namespace.as_deref(), "default", about.text("/namespace"))
            && check.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(about.text("/kind")))
            && check.name.as_ref().is_none_or(|name| name == about.text("/name"))
            && (check.nodes.is_empty()
                || state
                    .nodes
                    .values()
                    .any(|node| node.is_among(&check.nodes) && reporters.contains(&node.hostname.as_str())))
            && has_labels(about)
    };
    let is_described = |event: &Value| {
        check.severity.is_none_or(|severity| (severity == EventType::Warning) == (event["type"] == "Warning"))
            && check.reason.as_ref().is_none_or(|reason| reason.matches(event.text("/reason")))
            && message.is_none_or(|message| message.matches(event.text("/message")))
    };
    let in_scope: Vec<_> =
        state.ever(kinds::EVENT).filter(|event| event.changed >= since && is_in_scope(&event.object)).collect();
    let found: Vec<_> = in_scope.iter().filter(|event| is_described(&event.object)).collect();
    let occurrences = found.iter().map(|event| event.occurrences_since(since)).sum();
    let quote = |event: &Value| {
        let about = format!("{} {}", event.text("/involvedObject/kind"), event.text("/involvedObject/name"));
        format!("{about}: {}: {}", event.text("/reason"), clipped(event.text("/message"), 300))
    };
    let seen = if found.is_empty() {
        let reasons: std::collections::BTreeSet<_> =
            in_scope.iter().map(|event| event.object.text("/reason").to_owned()).collect();
        format!("no such event among {} ({})", in_scope.len(), some_of(reasons, ", "))
    } else {
        format!(
            "{}:\n{}",
            counted(occurrences as usize, "event"),
            some_of(found.iter().map(|event| quote(&event.object)), "\n")
        )
    };
    // The absence of events proves nothing about objects that never existed.
    let selects_something = || match &check.selector {
        Some(selector) if !state.all_ever().any(|seen| selector.matches(seen.object.labels())) => {
            Err(Answer::pending("no object is selected"))
        }
        _ => Ok(()),
    };
    tally(count, occurrences, seen, visible(state, kinds::EVENT).and_then(|()| selects_something()))
}

fn is_followed<'a>(mut nodes: impl Iterator<Item = &'a NodeState>) -> Early<()> {
    match nodes.find_map(|node| Some((&node.name, node.lost.as_ref()?))) {
        Some((name, why)) => Err(Answer::unknown(format!("the logs of {name} cannot be read: {why}"))),
        None => Ok(()),
    }
}

fn count_lines(
    state: &State,
    since: Position,
    logs: &[(&NodeState, &LogSource)],
    matches: impl Fn(&str) -> bool,
) -> (u64, String) {
    let is_selected = |line: &Line| logs.iter().any(|(node, source)| **source == line.source && node.name == line.node);
    let (found, others): (Vec<&Line>, Vec<&Line>) =
        state.lines_of(since, is_selected).partition(|line| matches(&line.text));
    let quote = |line: &&Line| format!("{} {}: {}", line.node, line.source, clipped(&line.text, 300));
    let seen = match (found.len(), others.last()) {
        (0, None) => format!("no line in {}", counted(logs.len(), "log")),
        (0, Some(last)) => format!(
            "no such line among {} in {}; the last is\n{}",
            others.len(),
            counted(logs.len(), "log"),
            quote(last)
        ),
        (count, _) => format!("{}:\n{}", counted(count, "line"), some_of(found.iter().map(quote), "\n")),
    };
    (found.len() as u64, seen)
}

pub fn logs(check: &Logs, state: &State) -> Early<Answer> {
    let since = start(state, &check.since)?;
    let (message, count) = wording(check.message.as_ref(), check.absent.as_ref(), check.count);
    let nodes = || state.nodes.values().filter(|node| node.is_among(&check.nodes));
    let pods: Vec<&Value> = (state.ever(kinds::POD).map(|seen| &*seen.object))
        .filter(|pod| {
            check.unit.is_none()
                && in_namespace(check.namespace.as_deref(), "default", pod.namespace())
                && check.name.as_ref().is_none_or(|name| name == pod.name())
                && check.selector.as_ref().is_none_or(|selector| selector.matches(pod.labels()))
                && (check.nodes.is_empty() || nodes().any(|node| node.hostname == pod.text("/spec/nodeName")))
        })
        .collect();
    let is_wanted = |container: &str| check.container.as_ref().is_none_or(|wanted| wanted == container);
    let is_of = |pod: &Value, source: &LogSource| matches!(source, LogSource::Pod { namespace, name, container } if name == pod.name() && namespace == pod.namespace() && is_wanted(container));
    let is_selected = |node: &NodeState, source: &LogSource| match (&check.unit, source) {
        (Some(wanted), LogSource::Unit(unit)) => node.unit_for(wanted) == unit,
        _ => pods.iter().any(|pod| is_of(pod, source)),
    };
    let logs: Vec<_> = nodes()
        .flat_map(|node| node.logs.iter().map(move |source| (node, source)))
        .filter(|(node, source)| is_selected(node, source))
        .collect();
    let (found, seen) = count_lines(state, since, &logs, |text| message.is_none_or(|message| message.matches(text)));

    let has_run = |pod: &Value| {
        pod.containers()
            .any(|container| is_wanted(container.text("/name")) && !container.text("/containerID").is_empty())
    };
    let unread = pods.iter().find(|pod| has_run(pod) && !logs.iter().any(|(_, source)| is_of(pod, source)));
    let coverage = is_followed(nodes()).and_then(|()| match (&check.unit, unread) {
        (Some(unit), _) if logs.is_empty() => Err(Answer::pending(format!("no log of a unit {unit} has been read"))),
        (None, _) if pods.is_empty() => visible(state, kinds::POD).and(Err(Answer::pending("no pod is selected"))),
        (None, _) if logs.is_empty() => Err(Answer::pending("no container of the selected pods has a log")
            .suspecting(pods.iter().map(|pod| Suspect::object(pod)).collect())),
        (_, Some(pod)) => Err(Answer::unknown(format!("the log of {} has not been read", pod.title()))),
        (None, None) => visible(state, kinds::POD),
        _ => Ok(()),
    });
    tally(count, found, seen, coverage)
}

pub fn webhook_calls(check: &WebhookCalls, state: &State) -> Early<Answer> {
    let since = start(state, &check.since)?;
    let own_container = format!("{WEBHOOK_PREFIX}{}", check.name.value);
    let is_its_log =
        |source: &LogSource| matches!(source, LogSource::Pod { container, .. } if *container == own_container);
    let logs: Vec<_> = state
        .nodes
        .values()
        .flat_map(|node| node.logs.iter().filter(|source| is_its_log(source)).map(move |source| (node, source)))
        .collect();
    let is_call = |text: &str| match text.split(' ').collect::<Vec<_>>()[..] {
        ["call", operation, resource, ..] => {
            check.operation.is_none_or(|wanted| wanted.in_api() == operation)
                && check.resource.as_ref().is_none_or(|wanted| wanted.split('.').next() == Some(resource))
        }
        _ => false,
    };
    let (found, seen) = count_lines(state, since, &logs, is_call);
    let was_read = if logs.is_empty() { Err(Answer::pending("the webhook's log has not been read")) } else { Ok(()) };
    tally(check.calls.unwrap_or(Count::AT_LEAST_ONE), found, seen, is_followed(state.nodes.values()).and(was_read))
}
