//! A conclusion, as people read it.

use super::record::Conclusion;
use super::search::{Edge, Trigger};
use super::{Culprit, Question, Space, Trials};
use crate::base::text::counted;

fn listed(words: Vec<&str>, last: &str) -> String {
    match words.split_last() {
        Some((end, others)) if !others.is_empty() => format!("{} {last} {end}", others.join(", ")),
        _ => words.concat(),
    }
}

impl Space {
    fn values(&self, cells: &[usize], axis: usize, last: &str) -> String {
        listed(cells.iter().map(|cell| self.cells[*cell][axis].as_str()).collect(), last)
    }

    fn edge(&self, axis: usize, bad: usize, Edge { is_fix, good, unknown }: &Edge, wants_fix: bool) -> String {
        let name = &self.axes[axis];
        let value = |cell: usize| &self.cells[cell][axis];
        let (first, candidates) = match (is_fix, good) {
            (true, None) if unknown.is_empty() && wants_fix => {
                return format!("no {name} is fixed: the last, {}, is bad", value(bad));
            }
            (true, None) if unknown.is_empty() => {
                return format!("{name} does not matter: its first and its last value are bad");
            }
            (true, _) => ("first fixed", unknown.iter().rev().chain(good).copied().collect::<Vec<_>>()),
            (false, _) => ("first bad", unknown.iter().copied().chain([bad]).collect()),
        };
        let mut told = format!("{first} {name}: {}", self.values(&candidates, axis, "or"));
        match good {
            Some(_) if *is_fix => told += &format!("; {} is bad", value(bad)),
            Some(good) => told += &format!("; {} is good", value(*good)),
            None => told += ", if any is good",
        }
        if !unknown.is_empty() {
            told += &format!("; {} could not be judged", self.values(unknown, axis, "and"));
        }
        told
    }

    fn triggers(&self, triggers: &[Trigger]) -> Option<String> {
        let (needed, others): (Vec<_>, Vec<_>) = triggers.iter().partition(|trigger| !trigger.good.is_empty());
        let (idle, open): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|trigger| trigger.bad.len() > 1 && trigger.unknown.is_empty());
        let names = |triggers: &[&Trigger]| {
            listed(triggers.iter().map(|trigger| self.axes[trigger.axis].as_str()).collect(), "and")
        };
        let setting = |trigger: &&Trigger| {
            format!("{}={}", self.axes[trigger.axis], self.values(&trigger.bad, trigger.axis, "or"))
        };
        let parts = [
            (!needed.is_empty())
                .then(|| format!("needs {}", needed.iter().map(setting).collect::<Vec<_>>().join(" and "))),
            (!idle.is_empty())
                .then(|| format!("{} {} not matter", names(&idle), if idle.len() == 1 { "does" } else { "do" })),
            (!open.is_empty()).then(|| {
                format!("{} could not be told, as other values are excluded or could not be judged", names(&open))
            }),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; ")).filter(|told| !told.is_empty())
    }
}

pub fn describe(
    space: &Space,
    question: &Question,
    record: &Trials,
    conclusion: &Conclusion,
    repeat: usize,
) -> Vec<String> {
    let Some(Culprit { bad, edge, triggers }) = &conclusion.finding else {
        let unknown = space.cells.len() - conclusion.good_cells;
        let unjudged =
            if unknown > 0 { format!(", but {} could not be judged", counted(unknown, "cell")) } else { String::new() };
        return vec![format!("no cell showed the failure{unjudged}")];
    };
    let edge = edge.as_ref().zip(question.along).map(|(edge, axis)| space.edge(axis, *bad, edge, question.wants_fix));
    let (shown, runs) = record.showings();
    let sureness = if repeat == 1 {
        "each good cell ran once; if the failure may be intermittent, use --repeat".to_owned()
    } else {
        let percent = (100.0 * record.confidence(conclusion.good_cells, repeat)).floor().min(99.0);
        format!(
            "about {percent}% sure: bad cells showed it in {shown} of {runs} runs, and each good cell ran {repeat} times"
        )
    };
    edge.into_iter().chain(space.triggers(triggers)).chain([sureness]).collect()
}
