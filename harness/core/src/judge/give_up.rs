//! Ends a wait before its deadline, once what it waits for has been hopeless for a while.

use std::time::Duration;

use super::Rules;
use crate::check::{Answer, Outcome};
use crate::diagnosis;
use crate::history::State;

/// How long a state must stay hopeless before a wait gives up on it.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct GiveUpTimer {
    hopeless_since: Option<f64>,
}

impl GiveUpTimer {
    pub fn is_running(&self) -> bool {
        self.hopeless_since.is_some()
    }

    /// Takes the answers of this moment, and says whether one or another has been hopeless for long enough.
    pub fn has_run_out<'a>(
        &mut self,
        answers: impl IntoIterator<Item = &'a Answer>,
        state: &State,
        rules: &Rules,
    ) -> bool {
        let is_hopeless = |answer: &Answer| match answer.outcome {
            Outcome::Stuck => true,
            Outcome::Pending if answer.needs_suspects => {
                diagnosis::are_hopeless(state, &answer.suspects, &rules.signatures)
            }
            _ => false,
        };
        if !rules.gives_up_early || !answers.into_iter().any(is_hopeless) {
            self.hopeless_since = None;
            return false;
        }
        let patience = rules.time_scale.of(PATIENCE).min(3 * PATIENCE);
        state.now - *self.hopeless_since.get_or_insert(state.now) >= patience.as_secs_f64()
    }
}
