//! `events`, `logs` and `webhook`: checks that count entries since a step.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use super::keys::{EventType, Events, Logs, WebhookCalls};
use super::select::in_namespace;
use super::{Answer, Early, Since, visible};
use crate::base::object::Object;
use crate::base::text::{clipped, counted, first_of, some_of};
use crate::history::{Event, Lines, LogSource, NodeState, Position, State, Suspect, kinds};
use crate::values::{Absent, Count, Pattern};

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
    let labelled: Option<HashSet<_>> = check.selector.as_ref().map(|selector| {
        let objects = state.all_ever().map(|seen| &*seen.object).filter(|object| selector.matches(object.labels()));
        objects.map(|object| (object.text("/kind"), object.namespace(), object.name())).collect()
    });
    let is_in_scope = |event: &Event| {
        let about = event.about();
        in_namespace(check.namespace.as_deref(), "default", about.namespace)
            && check.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(about.kind))
            && check.name.as_ref().is_none_or(|name| name == about.name)
            && (check.nodes.is_empty()
                || state.nodes.values().any(|node| node.is_among(&check.nodes) && event.is_from(&node.hostname)))
            && labelled.as_ref().is_none_or(|labelled| labelled.contains(&(about.kind, about.namespace, about.name)))
    };
    let is_described = |event: &Event| {
        check.severity.is_none_or(|severity| (severity == EventType::Warning) == (event.severity() == "Warning"))
            && check.reason.as_ref().is_none_or(|reason| reason.matches(event.reason()))
            && message.is_none_or(|message| message.matches(event.message()))
    };
    let in_scope = state.events.iter().filter(|event| event.changed >= since && is_in_scope(event));
    let (found, others): (Vec<_>, Vec<_>) = in_scope.partition(|event| is_described(event));
    let occurrences = found.iter().map(|event| event.occurrences_since(since)).sum();
    let quote = |event: &&Event| {
        format!("{} {}: {}: {}", event.about().kind, event.about().name, event.reason(), clipped(event.message(), 300))
    };
    let seen = if found.is_empty() {
        let reasons: BTreeSet<_> = others.iter().map(|event| event.reason()).collect();
        format!("no such event among {} ({})", others.len(), some_of(reasons.into_iter().map(str::to_owned), ", "))
    } else {
        format!("{}:\n{}", counted(occurrences as usize, "event"), first_of(found.len(), found.iter().map(quote), "\n"))
    };
    // The absence of events proves nothing about objects that never existed.
    let selects_something = || match &labelled {
        Some(labelled) if labelled.is_empty() => Err(Answer::pending("no object is selected")),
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

/// `question` tells this `matches` from any other.
fn count_lines(
    state: &State,
    since: Position,
    logs: &[(&NodeState, &LogSource)],
    question: impl std::fmt::Debug,
    matches: impl Fn(&str) -> bool,
) -> (u64, String) {
    let question = BuildHasherDefault::<DefaultHasher>::new().hash_one(format!("{question:?}"));
    let selected: HashSet<_> = logs.iter().map(|(node, source)| (&node.name, *source)).collect();
    let (mut found, mut all, mut with_matches, mut last) = (0, 0, Vec::new(), None);
    for lines in state.logged_from(since).filter(|lines| selected.contains(&(&lines.node, &lines.source))) {
        let count = lines.count(question, &matches);
        (found, all, last) = (found + count.matching, all + count.all, Some(lines));
        with_matches.extend((count.matching > 0).then_some(lines));
    }
    let quote = |lines: &Lines, line: &str| format!("{} {}: {}", lines.node, lines.source, clipped(line, 300));
    let seen = match (found as usize, last) {
        (_, None) => format!("no line in {}", counted(logs.len(), "log")),
        (0, Some(last)) => {
            let last = quote(last, last.text().rsplit('\n').next().unwrap_or_default());
            format!("no such line among {all} in {}; the last is\n{last}", counted(logs.len(), "log"))
        }
        (count, _) => {
            let quotes = with_matches.into_iter().flat_map(|lines| {
                lines.each().into_iter().filter(|line| matches(line)).map(move |line| quote(lines, &line))
            });
            format!("{}:\n{}", counted(count, "line"), first_of(count, quotes, "\n"))
        }
    };
    (found, seen)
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
    let titles: HashSet<_> = pods.iter().map(|pod| (pod.namespace(), pod.name())).collect();
    let is_selected = |node: &NodeState, source: &LogSource| match source {
        LogSource::Unit(unit) => check.unit.as_ref().is_some_and(|wanted| node.unit_for(wanted) == unit),
        LogSource::Pod { namespace, name, container } => {
            titles.contains(&(namespace.as_str(), name.as_str())) && is_wanted(container)
        }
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
        .filter_map(|(_, source)| match source {
            LogSource::Pod { namespace, name, .. } => Some((namespace.as_str(), name.as_str())),
            LogSource::Unit(_) => None,
        })
        .collect();
    let unread = pods.iter().find(|pod| has_run(pod) && !read.contains(&(pod.namespace(), pod.name())));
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
    let (found, seen) = count_lines(state, since, &logs, (check.operation, &check.resource), is_call);
    let was_read = if logs.is_empty() { Err(Answer::pending("the webhook's log has not been read")) } else { Ok(()) };
    tally(check.calls.unwrap_or(Count::AT_LEAST_ONE), found, seen, is_followed(state.nodes.values()).and(was_read))
}
