//! A cell's session with the Kubernetes API: its client, what is recorded through it, and waits on that.
//! Nothing here needs a node of ours.

mod addons;
mod drain;
mod external;
mod machines;
mod objects;

pub(super) use addons::addons_are_up;
pub use external::HostAccess;
pub use machines::Machines;

use std::sync::OnceLock;

use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Failure, Source, State};

use crate::api::Api;
use crate::live::{History, Waiter};
use crate::observe::Recorder;

pub struct Session<'a> {
    pub waiter: &'a Waiter,
    pub recorder: Recorder,
    /// The client, once the first server has written the admin's kubeconfig.
    api: OnceLock<Api>,
    host_access: OnceLock<HostAccess>,
}

impl<'a> Session<'a> {
    pub fn new(waiter: &'a Waiter) -> Self {
        Self {
            waiter,
            recorder: Recorder::new(waiter.history.clone()),
            api: OnceLock::new(),
            host_access: OnceLock::new(),
        }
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

    /// Records what diagnosis needs to explain this failure, and no watch follows.
    pub async fn inquire(&self, failure: &Failure) {
        self.recorder.inquire(self.api.get(), failure).await;
    }

    /// Reads the history once it is up to date for these sources.
    pub async fn look<T>(&self, sources: &[Source], read: impl FnOnce(&State) -> T) -> T {
        self.catch_up(sources).await;
        self.history().read(read)
    }

    /// Waits until `judge` is met by a history that is up to date for these sources. The caller sets the deadline.
    pub async fn until(&self, sources: &[Source], judge: impl FnMut(&State) -> Answer) -> Done {
        self.catch_up(sources).await;
        self.waiter.until(judge).await
    }

    /// As `until`, but it asks the cluster nothing, so it also serves before the API exists and while that is down.
    ///
    /// Old state must not be able to meet `judge`: it has to look for something that has only just been caused.
    pub async fn until_recorded(&self, judge: impl FnMut(&State) -> Answer) -> Done {
        self.waiter.until(judge).await
    }

    pub(super) fn is_connected(&self) -> bool {
        self.api.get().is_some()
    }

    /// Takes the client, unless another start has been quicker.
    pub(super) fn connect(&self, api: Api) {
        self.api.get_or_init(|| api);
    }
}
