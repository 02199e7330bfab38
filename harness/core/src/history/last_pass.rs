//! How things stood when nothing had yet gone wrong, so that a failure can show what has changed since.

use std::sync::Arc;

use super::{Record, State};

/// The objects and the nodes at one bound of a step.
pub struct Landmark {
    /// It completes "since", as in "step 3 began".
    pub when: String,
    pub state: State,
}

#[derive(Clone, Default)]
pub struct LastPass {
    /// The start of the latest step, and whether that step has acted.
    open: Option<(Arc<Landmark>, bool)>,
    landmark: Option<Arc<Landmark>>,
}

impl LastPass {
    /// A step that acts and passes may still be what breaks the next one, so its changes count. A check that passes
    /// clears all before it.
    pub(super) fn after(&self, record: &Record, state: &State) -> Option<Self> {
        let mark = |when: String| Arc::new(Landmark { when, state: state.objects_and_nodes() });
        let Self { open, landmark } = self.clone();
        Some(match record {
            Record::StepStarted { number, .. } => {
                let start = mark(format!("step {number} began"));
                Self { landmark: landmark.or(Some(start.clone())), open: Some((start, false)) }
            }
            Record::StepActed(acted) => Self { open: open.map(|(start, _)| (start, acted.acts)), landmark },
            Record::StepEnded { number, error: None, .. } => {
                let start = open.filter(|(_, has_acted)| *has_acted).map(|(start, _)| start);
                Self { open: None, landmark: start.or_else(|| Some(mark(format!("step {number} passed")))) }
            }
            _ => return None,
        })
    }

    /// There is none before the first step.
    pub fn landmark(&self) -> Option<&Landmark> {
        self.landmark.as_deref()
    }
}
