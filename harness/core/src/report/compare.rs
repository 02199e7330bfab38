//! What changed between two runs.

use std::collections::HashMap;

use super::{CellResult, RunResult};
use crate::base::Verdict;
use crate::base::text::duration;

/// Times vary from run to run, so one is longer only by this factor, and by these seconds too.
const FACTOR: f64 = 1.2;
const OUTAGE_SECONDS: f64 = 0.5;
const UPGRADE_SECONDS: f64 = 5.0;

const TITLES: [&str; 9] = [
    "New failures",
    "New errors",
    "Fixed",
    "Failing for another cause",
    "Longer outages",
    "Longer upgrades",
    "Newly flaky",
    "No longer run",
    "New cells",
];

pub struct Changes(Vec<(&'static str, String)>);

fn told(cell: &CellResult) -> String {
    format!("{}{}", cell.verdict, cell.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}")))
}

fn is_finding(cell: &CellResult) -> bool {
    super::attempts::is_finding(cell.verdict)
}

impl Changes {
    pub fn between(before: &RunResult, after: &RunResult) -> Self {
        let mut earlier: HashMap<_, _> = before.cells.iter().map(|cell| (&cell.id, cell)).collect();
        let mut changes = Self(Vec::new());
        for cell in &after.cells {
            match earlier.remove(&cell.id) {
                Some(then) => changes.add_of_cell(then, cell),
                None if is_finding(cell) => {
                    changes.0.push(("New failures", format!("{}: new, and {}", cell.id, told(cell))))
                }
                None => changes.0.push(("New cells", format!("{}: {}", cell.id, told(cell)))),
            }
        }
        changes.0.extend(
            before
                .cells
                .iter()
                .filter(|cell| earlier.contains_key(&cell.id))
                .map(|cell| ("No longer run", cell.id.clone())),
        );
        changes
    }

    fn add_of_cell(&mut self, then: &CellResult, now: &CellResult) {
        let mut add = |title, what: String| self.0.push((title, format!("{}: {what}", now.id)));
        let turned = format!("was {}, is {}", then.verdict, told(now));
        let causes = [then, now].map(|cell| crate::base::text::gist(cell.cause.as_deref().unwrap_or_default()));
        match now.verdict {
            _ if is_finding(now) && !is_finding(then) => add("New failures", turned),
            _ if is_finding(now) && causes[0] != causes[1] => add("Failing for another cause", told(now)),
            Verdict::Error if then.verdict != Verdict::Error => add("New errors", turned),
            Verdict::Skipped if then.verdict != Verdict::Skipped => add("No longer run", turned),
            Verdict::Passed | Verdict::Reproduced if then.verdict.is_bad() => {
                add("Fixed", format!("is {}, was {}", now.verdict, told(then)))
            }
            _ => {}
        }
        if now.flaky && !then.flaky {
            add("Newly flaky", now.repeats().unwrap_or_default());
        }
        let longer = |then: f64, now: f64, least: f64| {
            (now > then * FACTOR && now > then + least).then(|| format!("{}, was {}", duration(now), duration(then)))
        };
        for outages in &now.outages {
            let Some(earlier) = then.outages.iter().find(|earlier| earlier.subject == outages.subject) else {
                continue;
            };
            let longest =
                longer(earlier.longest, outages.longest, OUTAGE_SECONDS).map(|times| format!("at the longest {times}"));
            let change =
                longest.or(longer(earlier.total, outages.total, OUTAGE_SECONDS).map(|times| format!("in all {times}")));
            change.into_iter().for_each(|change| add("Longer outages", format!("{} {change}", outages.subject)));
        }
        // An upgrade that failed took as long as its deadline, or hardly any time.
        let is_comparable = [then, now].iter().all(|cell| cell.verdict == Verdict::Passed);
        longer(then.upgrade_seconds, now.upgrade_seconds, UPGRADE_SECONDS)
            .filter(|_| is_comparable)
            .into_iter()
            .for_each(|times| add("Longer upgrades", times));
    }

    pub fn has_new_failure(&self) -> bool {
        self.0.iter().any(|(title, _)| *title == TITLES[0])
    }
}

impl std::fmt::Display for Changes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sections = TITLES.iter().filter_map(|title| {
            let lines: Vec<_> = self.0.iter().filter(|(own, _)| own == title).map(|(_, line)| line.as_str()).collect();
            (!lines.is_empty()).then(|| format!("{title} ({})\n  {}", lines.len(), lines.join("\n  ")))
        });
        f.write_str(&if self.0.is_empty() {
            "nothing changed".into()
        } else {
            sections.collect::<Vec<_>>().join("\n\n")
        })
    }
}
