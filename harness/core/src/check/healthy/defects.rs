//! What was already broken as a `watch` began. It is left out of the verdict for as long as it gets no worse.

use indexmap::IndexMap;

use super::flaw::Flaw;
use super::{KINDS, checkup, except, nodes, of_objects};
use crate::history::{Defect, Pods, State};

/// Everything that `healthy` finds wrong now, and whether some of that is only underway.
pub fn defects(state: &State) -> (Vec<Defect>, bool) {
    let mut flaws = nodes::of_units(state);
    flaws.extend(of_objects(state));
    let of_trials: Vec<_> = checkup::of_canaries(state, Pods::New).chain(checkup::of_round(state, Pods::New)).collect();
    // The pods and the Service of a trial are new, and take a moment to answer.
    let is_settling = !of_trials.is_empty() || flaws.iter().any(Flaw::is_underway);
    flaws.extend(of_trials);
    (by_subject(&flaws), is_settling)
}

/// The subjects that have been broken since the watch began, and are seen to be well now.
pub fn recovered(state: &State) -> Vec<String> {
    // Nothing is tried out during a watch, so a trial's defect cannot be seen to end.
    let is_watched = |subject: &&String| !except::WORDS.contains(&subject.split(' ').next().unwrap_or_default());
    let lasting = state.external.iter().flat_map(|cluster| cluster.lasting_defects());
    let mut subjects: Vec<_> = lasting.map(|defect| &defect.subject).filter(is_watched).cloned().collect();
    if subjects.is_empty() || !KINDS.iter().all(|kind| state.is_forbidden(kind) || state.can_see(kind)) {
        return Vec::new();
    }
    let (now, _) = defects(state);
    subjects.retain(|subject| now.iter().all(|defect| defect.subject != *subject));
    subjects
}

/// A workload and its pods are one subject, since a drain gives the same trouble to pods of other names.
fn by_subject(flaws: &[Flaw]) -> Vec<Defect> {
    let mut groups: IndexMap<&str, Vec<&Flaw>> = IndexMap::new();
    flaws.iter().for_each(|flaw| groups.entry(&flaw.subject).or_default().push(flaw));
    let defect = |(subject, flaws): (&str, Vec<&Flaw>)| {
        let of_workload = flaws.iter().filter_map(|flaw| flaw.missing_pods);
        let others = flaws.iter().filter(|flaw| flaw.missing_pods.is_none()).count() as u64;
        // The pods come after their workload, and say more.
        let what = flaws[flaws.len() - 1].what.clone();
        Defect { subject: subject.to_owned(), what, size: of_workload.fold(others, u64::max) }
    };
    groups.into_iter().map(defect).collect()
}

/// Removes the flaws whose subject has been at least as broken since the watch began.
pub fn leave_out_old(state: &State, flaws: &mut Vec<Flaw>) {
    let Some(cluster) = state.external.as_deref().filter(|cluster| !cluster.broken_at_start.is_empty()) else { return };
    let is_old =
        |now: &Defect| cluster.lasting_defects().any(|then| then.subject == now.subject && then.size >= now.size);
    let old: Vec<_> = by_subject(flaws).into_iter().filter(is_old).collect();
    flaws.retain(|flaw| old.iter().all(|defect| defect.subject != flaw.subject));
}
