//! When a cell's bad nights began, and what changed then.

use indexmap::IndexMap;

use super::nights::Night;
use super::row::{Row, Standing, Tested};
use crate::base::text::counted;
use crate::report::CellResult;
use crate::report::compare::failure::{Fingerprint, is_same_failure, told};
use crate::report::compare::inputs::{changed_inputs, has_scenario_changed};

/// A piece of a sentence. Reports set what comes from a run apart from their own words.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Words {
    Own(String),
    Quoted(String),
}

pub struct Onset<'a> {
    /// The index and the name of the first bad night.
    pub night: usize,
    pub name: &'a str,
    /// Whether a good night came before it. Without one, the failure may be older than the trend.
    pub follows_a_good_night: bool,
    /// What changed between the last good night and the first bad one.
    pub changes: Vec<String>,
    /// All that is known of these bad nights, in sentences.
    pub story: Vec<Words>,
    first_failure: &'a CellResult,
}

/// Failing cells that began on the same night, and in the same way.
pub struct Regression {
    pub since: String,
    pub failure: String,
    /// The indices of the rows that have each story.
    pub rows: IndexMap<Vec<Words>, Vec<usize>>,
}

/// What the cell was given, and also what ran it.
fn changes_between(then: &Tested<'_>, now: &Tested<'_>) -> Vec<String> {
    let mut changes = changed_inputs(then.cell, now.cell);
    let (then, now) = (&then.run.result, &now.run.result);
    if then.hopcheck != now.hopcheck {
        changes.push(format!("hopcheck {} \u{2192} {}", then.hopcheck, now.hopcheck));
    }
    // A merged run does not say which of its hosts ran a cell.
    match (&then.hosts[..], &now.hosts[..]) {
        (old, new) if old == new => {}
        ([old], [new]) => changes.push(format!("the host, {old} \u{2192} {new}")),
        _ => changes.push("the hosts of the run".into()),
    }
    changes
}

fn tell_changes(changes: &[String], story: &mut Vec<Words>) {
    let Some((first, others)) = changes.split_first() else {
        return story.push(Words::Own(" No recorded version changed.".into()));
    };
    story.extend([Words::Own(" Changed: ".into()), Words::Quoted(first.clone())]);
    story.extend(others.iter().flat_map(|change| [Words::Own(", ".into()), Words::Quoted(change.clone())]));
    story.push(Words::Own(".".into()));
}

impl<'a> Onset<'a> {
    /// `last` is the place in `tested` of the last of some bad nights in a row.
    pub fn of(tested: &[Tested<'a>], last: usize, nights: &'a [Night]) -> Self {
        let name = |one: &Tested<'_>| nights[one.night].name.as_str();
        let last_good = tested[..last].iter().rposition(|one| !one.is_bad());
        let bad = &tested[last_good.map_or(0, |place| place + 1)..=last];
        let (first, latest) = (&bad[0], &tested[last]);
        let good = last_good.map(|place| &tested[place]);
        let changes = good.map(|good| changes_between(good, first)).unwrap_or_default();

        let mut story = Vec::new();
        if let Some(good) = good {
            let between = match first.night - good.night - 1 {
                0 => String::new(),
                count => format!(", and {} in between did not test it", counted(count, "night")),
            };
            story.push(Words::Own(format!("The last good night was {}{between}.", name(good))));
            tell_changes(&changes, &mut story);
            if has_scenario_changed(good.cell, first.cell).is_none() {
                story.push(Words::Own(" These runs do not record whether the scenario changed.".into()));
            }
        } else {
            story.push(Words::Own("No earlier night tested it, so the failure may be older.".into()));
        }
        if !is_same_failure(first.cell, latest.cell) {
            let alike = bad.iter().rev().take_while(|one| is_same_failure(one.cell, latest.cell));
            let since = name(alike.last().unwrap_or(latest));
            story.push(Words::Own(format!(" From {since} the failure is another: ")));
            story.push(Words::Quoted(told(latest.cell)));
        }
        match tested.get(last + 1) {
            Some(fixed) => {
                story.push(Words::Own(format!(" It was good again on {}.", name(fixed))));
                tell_changes(&changes_between(latest, fixed), &mut story);
            }
            None if latest.night + 1 < nights.len() => {
                story.push(Words::Own(format!(" No night after {} has tested it.", name(latest))))
            }
            None => {}
        }
        let follows_a_good_night = good.is_some();
        Self { night: first.night, name: name(first), follows_a_good_night, changes, story, first_failure: first.cell }
    }

    /// The first bad night, as far as the trend can tell.
    pub fn since(&self) -> String {
        format!("{}{}", self.name, if self.follows_a_good_night { "" } else { " or earlier" })
    }
}

/// The newest first.
pub fn regressions(rows: &[Row<'_>]) -> Vec<Regression> {
    let failing = rows.iter().enumerate().filter(|(_, row)| row.standing == Standing::Failing);
    let mut groups: Vec<(_, Regression)> = Vec::new();
    for (index, onset) in failing.filter_map(|(index, row)| Some((index, row.onset.as_ref()?))) {
        let key = (onset.night, onset.follows_a_good_night, Fingerprint::of(onset.first_failure));
        let place = groups.iter().position(|(other, _)| *other == key).unwrap_or(groups.len());
        if place == groups.len() {
            let failure = told(onset.first_failure);
            groups.push((key, Regression { since: onset.since(), failure, rows: IndexMap::new() }));
        }
        groups[place].1.rows.entry(onset.story.clone()).or_default().push(index);
    }
    groups.sort_by_key(|((night, ..), _)| std::cmp::Reverse(*night));
    groups.into_iter().map(|(_, group)| group).collect()
}

impl Regression {
    pub fn cells(&self) -> String {
        counted(self.rows.values().map(Vec::len).sum(), "cell")
    }
}
