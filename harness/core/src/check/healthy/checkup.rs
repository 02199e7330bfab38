//! The flaws that hopcheck found by trying the cluster out.

use super::flaw::{Flaw, node_name};
use crate::check::canary::{canaries, trouble_of};
use crate::check::{Answer, Early, Outcome};
use crate::history::{Pods, Purpose, State, Trouble};

/// Answers early unless every part of the checkup was made.
pub fn was_made(state: &State, pods: Pods) -> Early<()> {
    let checkups = &state.checkups;
    // A watch makes up for lost time, and a question does not.
    let outcome = if checkups.purpose == Purpose::Throughout { Outcome::Void } else { Outcome::Unknown };
    let round = checkups.round(pods);
    if let Some(why) = round.and_then(|round| round.as_ref().err()) {
        return Err(Answer::new(outcome, format!("no new pod could be tried: {why}")));
    }
    if let Some((node, _)) = canaries(state, pods).find(|(_, canary)| canary.is_none() && state.has_probes()) {
        return Err(Answer::unknown(format!("no new pod has been tried on {node}")));
    }
    match (round, checkups.survey.as_deref()) {
        (_, Some(Err(why))) => Err(Answer::new(outcome, format!("the API could not be surveyed: {why}"))),
        (_, Some(Ok(_))) if !state.has_probes() => Ok(()),
        (Some(Ok(round)), Some(Ok(_))) if round.troubles.is_some() => Ok(()),
        _ => Err(Answer::unknown("DNS, Services, controllers and webhooks have not been tried")),
    }
}

pub fn of_canaries(state: &State, pods: Pods) -> impl Iterator<Item = Flaw> {
    canaries(state, pods).filter_map(|(node, canary)| {
        let (what, suspect) = trouble_of(node, &canary?)?;
        Some(Flaw::new(what, vec![Trouble::CANARY.to_owned(), node_name(node)], suspect))
    })
}

/// What is wrong with DNS, Services, controllers and scheduling.
pub fn of_round(state: &State, pods: Pods) -> impl Iterator<Item = Flaw> {
    let round = state.checkups.round(pods).and_then(|round| round.as_ref().ok());
    let troubles = round.into_iter().flat_map(|round| round.troubles.iter().flatten());
    troubles.map(|trouble| Flaw::observed(state, trouble))
}

/// What is wrong with APIServices and webhooks, and the deletions that no watch shows.
pub fn of_survey(state: &State) -> impl Iterator<Item = Flaw> {
    let survey = state.checkups.survey.as_deref().and_then(|survey| survey.as_ref().ok());
    survey.into_iter().flat_map(|survey| &survey.troubles).map(|trouble| Flaw::observed(state, trouble))
}
