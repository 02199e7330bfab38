//! A cell's session with the Kubernetes API: its client, what is recorded through it, and waits on that.
//! Nothing here needs a node of ours.

use std::sync::OnceLock;

use hopcheck_core::history::Source;

use crate::api::Api;
use crate::live::{History, Waiter};
use crate::observe::Recorder;

pub struct Session<'a> {
    pub waiter: &'a Waiter,
    pub recorder: Recorder,
    /// The client, once the first server has written the admin's kubeconfig.
    pub(super) api: OnceLock<Api>,
}

impl<'a> Session<'a> {
    pub fn new(waiter: &'a Waiter) -> Self {
        Self { waiter, recorder: Recorder::new(waiter.history.clone()), api: OnceLock::new() }
    }

    pub fn history(&self) -> &'a History {
        &self.waiter.history
    }

    pub fn api(&self) -> &Api {
        self.api.get().expect("steps run only once the first server is up")
    }

    /// Returns once the history is at least as new as this call for each source, or says that it is not.
    pub async fn catch_up(&self, sources: &[Source]) {
        self.recorder.catch_up(self.api(), sources).await;
    }
}
