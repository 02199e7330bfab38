//! Asks the API once a second whether it answers, and which version it runs.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::clipped;
use hopcheck_core::history::External;
use tokio::time::timeout;

use super::api_probe::PATH;
use super::note;
use crate::api::{Api, ApiError};
use crate::live::History;

const PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Heartbeat {
    api: Api,
    history: Arc<History>,
}

impl Heartbeat {
    pub fn new(api: Api, history: Arc<History>) -> Self {
        Self { api, history }
    }

    pub async fn keep_asking(self: Arc<Self>) {
        loop {
            self.ask().await;
            tokio::time::sleep(self.history.time_scale.of(PAUSE)).await;
        }
    }

    pub async fn ask(&self) {
        let Self { api, history } = self;
        // A server that has lost its datastore still tells its version.
        let asking = async { tokio::try_join!(api.try_get("/version"), api.try_get(PATH)) };
        let down = match timeout(history.time_scale.of(PATIENCE), asking).await {
            Ok(Ok((version, _))) => {
                self.note_version(version.text("/gitVersion"));
                None
            }
            // The API has answered, and the fault is with our credential.
            Ok(Err(ApiError::Unauthenticated(_) | ApiError::Refused { code: 403, .. })) => None,
            Ok(Err(ApiError::Unreachable(why) | ApiError::Refused { message: why, .. })) => Some(clipped(&why, 200)),
            Err(_) => {
                // The watches of a server that has gone silent would stay open, and seem to say that nothing changes.
                api.choose_server_again().await;
                Some("it is silent".to_owned())
            }
        };
        if history.read(|state| state.external.as_ref().is_some_and(|cluster| cluster.api_down != down)) {
            note(history, External::ApiDown(down));
        }
    }

    fn note_version(&self, version: &str) {
        let known = self.history.read(|state| state.external.as_ref()?.hop.api.last().cloned());
        if !version.is_empty() && known.as_deref() != Some(version) {
            note(&self.history, External::ApiVersion(version.to_owned()));
        }
    }
}
