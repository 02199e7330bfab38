//! What each cell's runs showed, and what that says of the cell.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::search::Next;
use super::{Culprit, Question, Seen, Space};

/// An error is often the host's bad moment, so a cell is given up on only at its second.
const ERRORS_TO_GIVE_UP: usize = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Trials {
    /// By the cell's place in its scenario.
    pub runs: BTreeMap<usize, Vec<Seen>>,
}

pub struct Conclusion {
    pub finding: Option<Culprit>,
    /// How many cells were taken for good.
    pub good_cells: usize,
}

impl Trials {
    fn count(&self, cell: usize, wanted: Seen) -> usize {
        self.runs.get(&cell).into_iter().flatten().filter(|seen| **seen == wanted).count()
    }

    pub fn has_given_up_on(&self, cell: usize) -> bool {
        self.count(cell, Seen::Unknown) >= ERRORS_TO_GIVE_UP
    }

    /// A cell is good only after `repeat` clean runs.
    pub fn conclude(&self, space: &Space, question: &Question, repeat: usize) -> Next<Conclusion> {
        let good = RefCell::new(BTreeSet::new());
        let seen = |cell| match (self.count(cell, Seen::Bad), self.count(cell, Seen::Good)) {
            (1.., _) => Ok(Seen::Bad),
            (_, clean) if clean >= repeat => {
                good.borrow_mut().insert(cell);
                Ok(Seen::Good)
            }
            _ if self.has_given_up_on(cell) => Ok(Seen::Unknown),
            _ => Err(cell),
        };
        let finding = space.search(question, &seen)?;
        // How sure a clean cell is depends on how often a bad one shows it.
        let is_unmeasured = |bad: &usize| {
            self.count(*bad, Seen::Bad) + self.count(*bad, Seen::Good) < repeat && !self.has_given_up_on(*bad)
        };
        match finding.as_ref().map(|finding| finding.bad).filter(is_unmeasured) {
            Some(bad) => Err(bad),
            None => Ok(Conclusion { finding, good_cells: good.into_inner().len() }),
        }
    }

    /// Of the runs of bad cells: how many showed the failure, and how many there were.
    pub fn showings(&self) -> (usize, usize) {
        let counts = self.runs.keys().map(|cell| (self.count(*cell, Seen::Bad), self.count(*cell, Seen::Good)));
        counts.filter(|(bad, _)| *bad > 0).fold((0, 0), |(shown, runs), (bad, good)| (shown + bad, runs + bad + good))
    }

    /// The chance that none of these good cells was only lucky, if the failure is as frequent there as where it was
    /// seen. Every frequency is taken to be as likely as any other beforehand.
    pub fn confidence(&self, good_cells: usize, repeat: usize) -> f64 {
        let (shown, runs) = self.showings();
        let lucky: f64 =
            (0..repeat).map(|clean| (runs - shown + clean + 1) as f64 / (runs + clean + 2) as f64).product();
        (1.0 - lucky).powi(good_cells as i32)
    }
}
