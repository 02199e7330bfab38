//! Observes an external cluster, where no node is known beforehand and only the API is sure to be within reach.

mod api_probe;
mod container_log;
mod heartbeat;
pub mod nodes;
mod pod_logs;
mod pod_probe;

use std::collections::HashMap;
use std::sync::Arc;

use hopcheck_core::check::Check;
use hopcheck_core::history::{Done, External, Probe, Record, Source, Target};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::OwnPlace;
use crate::api::Api;
use crate::live::{self, History};
use api_probe::ApiProbe;
use pod_logs::PodLogs;
use pod_probe::PodProbe;

pub struct Observer {
    api: Api,
    history: Arc<History>,
    /// Where hopcheck's own objects go. There is none if it may make none.
    pub place: Option<OwnPlace>,
    heartbeat: Arc<heartbeat::Heartbeat>,
    pub logs: Arc<PodLogs>,
    probers: Mutex<HashMap<Probe, Arc<Prober>>>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

enum Prober {
    FromHost(ApiProbe),
    FromPods(PodProbe),
}

pub fn note(history: &History, fact: External) {
    history.record(Record::External(Arc::new(fact)));
}

impl Observer {
    /// `checks` are all of the cell's. Only the logs that they read are followed.
    pub fn start(api: &Api, history: &Arc<History>, place: Option<OwnPlace>, checks: Vec<Check>) -> Self {
        let heartbeat = Arc::new(heartbeat::Heartbeat::new(api.clone(), history.clone()));
        let logs = Arc::new(PodLogs::new(api.clone(), history.clone(), checks));
        let tasks = [
            live::spawn("the heartbeat of the API".into(), heartbeat.clone().keep_asking()),
            live::spawn("the follower of pods' logs".into(), logs.clone().keep_following()),
        ];
        let probers = Mutex::default();
        Self { api: api.clone(), history: history.clone(), place, heartbeat, logs, probers, _tasks: tasks }
    }

    /// Brings the API's version and the logs of pods up to the present.
    pub async fn catch_up(&self) {
        tokio::join!(self.heartbeat.ask(), self.logs.catch_up());
    }

    /// Keeps the probes among these sources running, and stops all others.
    pub async fn keep_running(&self, sources: &[Source]) -> Done {
        let before = self.probers.lock().clone();
        let mut now = HashMap::new();
        for source in sources {
            let Source::Probe(probe) = source else { continue };
            let prober = match (before.get(probe), &probe.target, &self.place) {
                (Some(prober), ..) => prober.clone(),
                (None, Target::Api, _) => {
                    Arc::new(Prober::FromHost(ApiProbe::start(probe, &self.api, &self.history).await))
                }
                (None, _, Some(place)) => {
                    Arc::new(Prober::FromPods(PodProbe::start(probe, &self.api, &self.history, place).await?))
                }
                (None, _, None) => unreachable!("validation refuses such a check without probes"),
            };
            now.insert(probe.clone(), prober);
        }
        for (_, prober) in before.iter().filter(|(probe, _)| !now.contains_key(probe)) {
            if let Prober::FromPods(prober) = &**prober {
                prober.remove_pods().await;
            }
        }
        *self.probers.lock() = now;
        Ok(())
    }

    pub async fn catch_up_probe(&self, probe: &Probe) {
        let Some(prober) = self.probers.lock().get(probe).cloned() else { return };
        let to = self.history.now();
        let from = match &*prober {
            Prober::FromHost(prober) => {
                prober.catch_up(to).await;
                prober.began
            }
            Prober::FromPods(prober) => {
                prober.catch_up(to).await;
                prober.began
            }
        };
        self.history.record(Record::Measured { probe: probe.clone(), from, to });
    }
}
