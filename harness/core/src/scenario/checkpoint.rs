//! Where a checkpoint divides a cell's steps.

use super::Cell;
use crate::history::Division;

impl Cell {
    /// How many of the file's steps are before its checkpoint, if it has one.
    pub fn checkpoint(&self) -> Option<usize> {
        let written = self.scenario.checkpoint.as_ref()?;
        match crate::yaml::boolean(written) {
            Some(has_one) => has_one.then_some(0),
            None => self.steps().find(|(_, step)| step.is_named(written)).map(|(number, _)| number),
        }
    }

    /// The cell that builds the checkpoint, and the one that starts from it.
    pub fn divided_at(&self, place: usize) -> (Self, Self) {
        let mut before = Self { part: 0..place, division: Division::Before(place), ..self.clone() };
        (before.scenario.throughout, before.scenario.bug) = Default::default();
        (before, Self { part: place..self.part.end, division: Division::After(place), ..self.clone() })
    }
}
