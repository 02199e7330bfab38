//! Tries the cluster out, for `canary` and `healthy`.
//!
//! A round is one set of hopcheck's own pods. A `throughout` keeps a standing round for as long as it lasts, and all
//! other checks get a new one in each step, so that none passes on a pod that started earlier.

mod canary;
mod controllers;
mod leases;
mod own;
mod service;
mod survey;
mod webhooks;

pub use survey::SURVEYED;

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use hopcheck_core::history::{Checkup, Looked, Pods, Record, Round, Source};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::OwnPlace;
use crate::api::{Api, Reply};
use crate::live::History;
use controllers::OrdinaryPod;
use own::Own;

/// How long the API may take over the requests of one look.
const PATIENCE: Duration = Duration::from_secs(20);

/// How much is tried.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Depth {
    Canary,
    Health,
}

impl Depth {
    fn of(sources: &[Source]) -> Option<Self> {
        let has_canary = sources.contains(&Source::Canary).then_some(Self::Canary);
        sources.contains(&Source::Health).then_some(Self::Health).or(has_canary)
    }
}

pub struct Checkups {
    /// The lock keeps two looks from starting the same pods.
    rounds: Mutex<Rounds>,
    /// With no place there are no rounds, and only the survey is made.
    place: parking_lot::Mutex<Option<OwnPlace>>,
}

impl Default for Checkups {
    fn default() -> Self {
        Self { rounds: Mutex::default(), place: Some(OwnPlace::default()).into() }
    }
}

#[derive(Default)]
struct Rounds {
    /// How many have been started. Each has its number in the names of its objects.
    started: u64,
    new: Slot,
    standing: Slot,
    webhooks: webhooks::Trials,
    leases: leases::Renewals,
}

#[derive(Default)]
struct Slot {
    /// What the running step's checks need of this round.
    depth: Option<Depth>,
    /// The round's number, once it has been started.
    running: Option<(u64, OrdinaryPod)>,
}

impl Checkups {
    pub(super) fn move_to(&self, place: Option<OwnPlace>) {
        *self.place.lock() = place;
    }

    /// Begins a step. `watched` is what its `throughout`s read, and `asked` is what its other checks do.
    pub async fn begin_step(&self, api: &Api, history: &History, watched: &[Source], asked: &[Source]) {
        self.end(api, history, Depth::of(watched).is_some()).await;
        let mut rounds = self.rounds.lock().await;
        (rounds.standing.depth, rounds.new.depth) = (Depth::of(watched), Depth::of(asked));
    }

    /// Removes the new pods, and the standing ones too unless they are kept.
    pub async fn end(&self, api: &Api, history: &History, keeps_standing: bool) {
        let rounds = &mut *self.rounds.lock().await;
        (rounds.webhooks, rounds.leases) = Default::default();
        let mut has_ended_any = rounds.new.end(history, Pods::New);
        if !keeps_standing {
            has_ended_any |= rounds.standing.end(history, Pods::Standing);
        }
        let place = self.place.lock().clone();
        if let Some(place) = place.filter(|_| has_ended_any) {
            let kept = rounds.standing.running.as_ref().map(|(round, _)| *round);
            // What cannot be removed now goes with a later round.
            let _ = in_time(history, own::remove_all_but(api, &place, kept)).await;
        }
    }

    /// Starts what the rounds lack, and records how everything fares.
    pub async fn look(&self, api: &Api, history: &History, source: &Source) {
        let asked = Depth::of(std::slice::from_ref(source));
        let Rounds { started, new, standing, webhooks, leases } = &mut *self.rounds.lock().await;
        let place = self.place.lock().clone();
        // Between steps, and in a step that has no `throughout` of these, whoever asks wants new pods.
        if standing.depth.is_none() && new.depth < asked {
            new.depth = asked;
        }
        for slot in [&mut *new, &mut *standing].into_iter().filter(|slot| slot.depth.is_some() && place.is_some()) {
            slot.running.get_or_insert_with(|| {
                *started += 1;
                (*started, OrdinaryPod::default())
            });
        }
        let needs_survey = [new.depth, standing.depth].contains(&Some(Depth::Health));
        let survey = OptionFuture::from(needs_survey.then(|| survey::look(api, history, webhooks, leases)));
        let (survey, new, standing) =
            tokio::join!(survey, new.look(api, history, place.as_ref()), standing.look(api, history, place.as_ref()));

        if let Some(survey) = survey
            && history.read(|state| state.checkups.survey.as_deref() != Some(&survey))
        {
            record(history, Checkup::Survey(survey));
        }
        for (pods, round) in [(Pods::New, new), (Pods::Standing, standing)] {
            if history.read(|state| state.checkups.round(pods) != round.as_ref()) {
                record(history, Checkup::Round { pods, round });
            }
        }
    }
}

impl Slot {
    /// Returns whether a round was running.
    fn end(&mut self, history: &History, pods: Pods) -> bool {
        let was_running = std::mem::take(self).running.is_some();
        if was_running {
            record(history, Checkup::Round { pods, round: None });
        }
        was_running
    }

    async fn look(&mut self, api: &Api, history: &History, place: Option<&OwnPlace>) -> Option<Looked<Round>> {
        let (round, ordinary) = self.running.as_mut()?;
        let own = Own { round: *round, place: place? };
        let is_deep = self.depth == Some(Depth::Health);
        let round = async {
            let controllers = OptionFuture::from(is_deep.then(|| ordinary.look(api, history, own)));
            let (round, controllers) = tokio::join!(canary::look(api, history, own, is_deep), controllers);
            let mut round = round?;
            if let (Some(troubles), Some(of_controllers)) = (&mut round.troubles, controllers) {
                troubles.splice(0..0, of_controllers?);
            }
            Ok(round)
        };
        Some(in_time(history, round).await)
    }
}

fn record(history: &History, checkup: Checkup) {
    history.record(Record::Checkup(Arc::new(checkup)));
}

async fn in_time<T>(history: &History, requests: impl Future<Output = Reply<T>>) -> Looked<T> {
    let reply = timeout(history.time_scale.of(PATIENCE), requests).await.map_err(|_| "the API is silent")?;
    reply.map_err(|error| error.to_string())
}
