//! Each check in the scenario's words, with what it saw.

use super::{Kind, Part};
use crate::history::{CheckList, Sighting, Standing, marker};
use crate::scenario::Cell;

/// `cell` is the one of the history's header, which has no secret left in it.
pub fn part(cell: Option<&Cell>, step: usize, sighting: &Sighting) -> Part {
    let Sighting { list, index, standing, seen, from, at } = sighting;
    let written = cell.and_then(|cell| {
        let step = cell.scenario.steps.get(step.checked_sub(1)?)?;
        let checks = match list {
            CheckList::Expect => step.action.checks(),
            CheckList::Throughout => &step.throughout,
            CheckList::Scenario => &cell.scenario.throughout.as_ref()?.checks,
            CheckList::Signature(bug) => &cell.scenario.bug.get(*bug)?.signature,
        };
        Some(marker::without_digests(checks.get(*index)?.as_written()).into_owned())
    });
    let (kind, label) = match (list, standing) {
        (CheckList::Signature(_), Standing::Held) => (Kind::Signature, "bug signature, seen"),
        (CheckList::Signature(_), Standing::Unmet) => (Kind::Signature, "bug signature, not seen"),
        (CheckList::Signature(_), Standing::Unknown) => (Kind::Signature, "bug signature, unknown"),
        (_, Standing::Held) => (Kind::Held, "held"),
        (_, Standing::Unmet) => (Kind::Unmet, "did not hold"),
        (_, Standing::Unknown) => (Kind::Unknown, "not decided"),
    };
    let time = match from.filter(|_| *standing == Standing::Held) {
        Some(from) => format!("from {from:.1}s to {at:.1}s"),
        None => format!("at {at:.1}s"),
    };
    let note = match list {
        CheckList::Throughout => format!("throughout, {time}"),
        CheckList::Scenario => format!("the scenario's throughout, {time}"),
        CheckList::Expect | CheckList::Signature(_) => time,
    };
    let title = written.unwrap_or_else(|| format!("check {}", index + 1));
    Part { label: label.into(), note, at: Some(*at), ..Part::new(kind, title, marker::without_digests(seen)) }
}
