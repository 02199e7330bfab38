//! Which of an object's events still tell how it stands. An event stays long after what it told of is over.

use serde_json::Value;

use super::chain::Chain;
use super::walk::Walk;
use crate::base::object::Object;
use crate::history::{Event, State};

/// After an event with one of these reasons, whatever held the object back before is over.
const PROGRESS: [&str; 4] = ["Scheduled", "Pulled", "Started", "SuccessfulCreate"];
/// These reasons say why a container was ended, which stays true once it has been started again.
const ENDINGS: [&str; 2] = ["Killing", "Unhealthy"];

/// All the events about this very object, latest first.
pub fn about<'a>(state: &'a State, object: &Value) -> Vec<&'a Event> {
    let mut events: Vec<_> = state.events.iter().filter(|event| event.about().uid == object.uid()).collect();
    events.sort_by_key(|event| std::cmp::Reverse(event.version));
    events
}

/// The events since the object last made progress, latest first.
pub fn standing<'a>(state: &'a State, object: &Value) -> Vec<&'a Event> {
    // The scheduler's later event may be lost, and the pod's node or its condition tells the same.
    let has_verdict = !object.text("/spec/nodeName").is_empty() || object.condition("PodScheduled").is_some();
    let is_overtaken = |event: &Event| event.reason() == "FailedScheduling" && has_verdict;
    let events = about(state, object).into_iter().take_while(|event| !PROGRESS.contains(&event.reason()));
    events.filter(|event| !is_overtaken(event)).collect()
}

/// The events that may say why a container of this pod ended.
pub fn of_endings<'a>(state: &'a State, pod: &Value) -> Vec<&'a Event> {
    let endings = about(state, pod).into_iter().filter(|event| ENDINGS.contains(&event.reason()));
    standing(state, pod).into_iter().chain(endings).collect()
}

impl<'a> Walk<'a> {
    pub(super) fn event(&self, object: &Value) -> Option<Chain<'a>> {
        self.most_telling(standing(self.state, object))
    }

    /// The first of these events with a known cause, or else the first warning.
    pub(super) fn most_telling(&self, events: Vec<&Event>) -> Option<Chain<'a>> {
        Chain::best(events.into_iter().filter_map(|event| {
            let text = format!("{}: {}", event.reason(), event.message());
            let chain = self.evidence("Event", &text, event.changed >= self.state.current_step());
            (event.severity() == "Warning" || chain.signature.is_some()).then_some(chain)
        }))
    }
}
