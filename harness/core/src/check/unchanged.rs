//! `unchanged`: the same objects as at the end of a step, and the same in some respects.

use indexmap::IndexMap;
use serde_json::Value;

use super::entries::baseline;
use super::keys::{self, PodTrait, Selection};
use super::select::select;
use super::{Answer, Early, Outcome, Since};
use crate::base::object::{Object, list};
use crate::base::text::{clipped, some_of};
use crate::history::{State, Suspect, kinds};
use crate::yaml::plain;

/// A respect's name, and what an object is in it.
type Respects = Vec<(String, String)>;

fn compare(
    state: &State,
    kind: &str,
    selection: Selection<'_>,
    since: &Since,
    outcome: Outcome,
    respects: impl Fn(&Value) -> Respects,
) -> Early<()> {
    let then = select(baseline(state, since)?, kind, selection, "default");
    let then = then.map_err(|unseen| Answer::new(Outcome::Void, format!("at the earlier step, {}", unseen.seen)))?;
    let now = select(state, kind, selection, "default")?;
    if then.is_empty() {
        return Err(Answer::impossible("nothing was selected at the earlier step"));
    }
    let mut unmatched: IndexMap<_, _> = now.into_iter().map(|object| (object.title(), object)).collect();
    let (mut changes, mut suspects) = (Vec::new(), Vec::new());
    for before in &then {
        let Some(after) = unmatched.swap_remove(&before.title()) else {
            changes.push(format!("{} is gone", before.title()));
            continue;
        };
        for ((name, was), (_, is)) in respects(before).into_iter().zip(respects(after)).filter(|(was, is)| was != is) {
            changes.push(format!("{}: {name} was {}, and is {}", after.title(), clipped(&was, 200), clipped(&is, 200)));
            suspects.push(Suspect::object(after));
        }
    }
    changes.extend(unmatched.keys().map(|title| format!("{title} is new")));
    if changes.is_empty() { Ok(()) } else { Err(Answer::new(outcome, some_of(changes, "\n")).suspecting(suspects)) }
}

pub fn pods(check: &keys::Pods, state: &State) -> Early<()> {
    if check.unchanged.is_empty() {
        return Ok(());
    }
    compare(state, kinds::POD, check.selection(), &check.since, Outcome::Impossible, |pod| respects_of_pod(check, pod))
}

pub fn respects_of_pod(check: &keys::Pods, pod: &Value) -> Respects {
    let joined =
        |items: Vec<&Value>, pointer: &str| items.iter().map(|item| item.text(pointer)).collect::<Vec<_>>().join(" ");
    let value = |respect: PodTrait| match respect {
        PodTrait::Uid => pod.uid().to_owned(),
        PodTrait::Restarts => {
            pod.containers().map(|container| container.number("/restartCount")).sum::<u64>().to_string()
        }
        PodTrait::Containers => joined(pod.containers().collect(), "/containerID"),
        PodTrait::Image => joined(list(&pod["spec"]["containers"]).iter().collect(), "/image"),
        PodTrait::Node => pod.text("/spec/nodeName").to_owned(),
        PodTrait::Ip => pod.text("/status/podIP").to_owned(),
    };
    check.unchanged.iter().map(|respect| (format!("{respect:?}").to_lowercase(), value(*respect))).collect()
}

pub fn any_kind(check: &keys::Object, state: &State) -> Early<()> {
    if check.unchanged.is_empty() {
        return Ok(());
    }
    let kind = super::objects::kind_of(check).key();
    // A misspelt field would be missing both times, and so never change.
    let then = select(baseline(state, &check.since)?, &kind, check.selection(), "default").unwrap_or_default();
    if let Some(path) =
        check.unchanged.iter().find(|path| !then.is_empty() && then.iter().all(|object| path.find(object).is_empty()))
    {
        return Err(Answer::impossible(format!("nothing that was selected at the earlier step had {}", path.written)));
    }
    // A controller may yet put a field back.
    compare(state, &kind, check.selection(), &check.since, Outcome::Stuck, |object| respects_of_object(check, object))
}

pub fn respects_of_object(check: &keys::Object, object: &Value) -> Respects {
    let value = |found: Vec<&Value>| {
        if found.is_empty() { "missing".into() } else { found.into_iter().map(plain).collect::<Vec<_>>().join(", ") }
    };
    check.unchanged.iter().map(|path| (path.written.clone(), value(path.find(object)))).collect()
}
