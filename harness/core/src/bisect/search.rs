//! The search itself.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Seen {
    Bad,
    Good,
    /// It had an error, was skipped, or failed in another way.
    Unknown,
}

/// A scenario's cells, in order, each as its value on every axis.
pub struct Space {
    pub axes: Vec<String>,
    pub cells: Vec<Vec<String>>,
}

#[derive(Default)]
pub struct Question {
    /// The axis whose values are in order, if there is one.
    pub along: Option<usize>,
    /// Look on it for where the failure ends, even if it begins there too.
    pub wants_fix: bool,
    /// Cells that are said to be bad. They are only tried first.
    pub likely: Vec<usize>,
}

/// The cell to run next.
pub type Next<T> = Result<T, usize>;

#[derive(Debug, PartialEq)]
pub struct Culprit {
    /// The bad cell that the rest is about.
    pub bad: usize,
    pub edge: Option<Edge>,
    pub triggers: Vec<Trigger>,
}

#[derive(Debug, PartialEq)]
pub struct Edge {
    /// The good cell comes after the bad one.
    pub is_fix: bool,
    /// The nearest one. `None` if the axis has none on that side.
    pub good: Option<usize>,
    /// Those between the two, which could not be judged.
    pub unknown: Vec<usize>,
}

/// Cells that differ on one axis alone.
#[derive(Debug, PartialEq)]
pub struct Trigger {
    pub axis: usize,
    pub bad: Vec<usize>,
    pub good: Vec<usize>,
    pub unknown: Vec<usize>,
}

/// The last, the first, and then ever finer between them: the ends of a matrix differ the most.
fn spread(count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|place| (place + 1 != count, std::cmp::Reverse(place.trailing_zeros())));
    order
}

impl Space {
    fn line(&self, through: usize, axis: usize) -> Vec<usize> {
        let is_on_it = |cell: &usize| {
            (0..self.axes.len()).all(|other| other == axis || self.cells[*cell][other] == self.cells[through][other])
        };
        (0..self.cells.len()).filter(is_on_it).collect()
    }

    /// `None` if no cell is bad.
    pub fn search(&self, question: &Question, seen: &impl Fn(usize) -> Next<Seen>) -> Next<Option<Culprit>> {
        let mut candidates = question.likely.iter().copied().chain(spread(self.cells.len()));
        let Some(mut bad) = candidates
            .find_map(|cell| seen(cell).map(|seen| (seen == Seen::Bad).then_some(cell)).transpose())
            .transpose()?
        else {
            return Ok(None);
        };
        let mut edge = None;
        if let Some(axis) = question.along {
            let line = self.line(bad, axis);
            let place = line.iter().position(|cell| *cell == bad).expect("a line goes through its cell");
            let later: Vec<_> = line[place..].iter().rev().copied().collect();
            let sides = [(&line[..=place], false), (&later[..], true)];
            for (side, is_fix) in sides.into_iter().skip(usize::from(question.wants_fix)) {
                let (nearest_bad, found) = edge_in(side, is_fix, seen)?;
                let is_final = found.good.is_some() || !found.unknown.is_empty();
                (bad, edge) = (nearest_bad, Some(found));
                if is_final {
                    break;
                }
            }
        }

        // Going on from a setting that does not matter finds one sufficient cause where there are several.
        let mut triggers = Vec::new();
        let mut current = bad;
        for axis in (0..self.axes.len()).filter(|axis| Some(*axis) != question.along) {
            let mut trigger = Trigger { axis, bad: Vec::new(), good: Vec::new(), unknown: Vec::new() };
            for cell in self.line(current, axis) {
                match seen(cell)? {
                    Seen::Bad => trigger.bad.push(cell),
                    Seen::Good => trigger.good.push(cell),
                    Seen::Unknown => trigger.unknown.push(cell),
                }
            }
            current =
                trigger.bad.iter().copied().find(|cell| *cell != current && trigger.good.is_empty()).unwrap_or(current);
            if self.cells.iter().any(|cell| cell[axis] != self.cells[bad][axis]) {
                triggers.push(trigger);
            }
        }
        Ok(Some(Culprit { bad, edge, triggers }))
    }
}

/// `side` ends with a bad cell. Returns the bad cell nearest to a good one, and that edge.
fn edge_in(side: &[usize], is_fix: bool, seen: &impl Fn(usize) -> Next<Seen>) -> Next<(usize, Edge)> {
    let mut open = 0..side.len() - 1;
    'narrow: loop {
        let mut from_the_middle: Vec<_> = open.clone().collect();
        from_the_middle.sort_by_key(|place| (2 * place + 1).abs_diff(open.start + open.end));
        for place in from_the_middle {
            match seen(side[place])? {
                Seen::Good => open.start = place + 1,
                Seen::Bad => open.end = place,
                Seen::Unknown => continue,
            }
            continue 'narrow;
        }
        let good = open.start.checked_sub(1).map(|place| side[place]);
        return Ok((side[open.end], Edge { is_fix, good, unknown: side[open].to_vec() }));
    }
}
