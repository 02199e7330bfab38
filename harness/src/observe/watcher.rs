//! Keeps one kind's objects in the history, and says so whenever it cannot.
//!
//! This is not kube-runtime's watcher, which hides how it recovers. A history must say when it was blind, and must get
//! the revisions that a watch missed.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use futures::{Stream, StreamExt, TryStreamExt};
use hopcheck_core::base::object::Object;
use hopcheck_core::history::{KindName, Record, Sight, State, kinds};
use kube::core::WatchEvent;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{event_mark, external};
use crate::api::{Api, ApiError, PAGE, Reply, Resource};
use crate::live::{self, History};

pub const BUILT_IN: [(&str, &str); 10] = [
    ("v1", "Namespace"),
    ("v1", "Node"),
    ("v1", "Pod"),
    ("v1", "Event"),
    ("v1", "Secret"),
    ("batch/v1", "Job"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
];

const RETRY_PAUSE: Duration = Duration::from_millis(250);
const DISCOVERY_PAUSE: Duration = Duration::from_secs(1);
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(15);
/// A catch-up gets this much more time for each object that it must list.
const TIME_FOR_AN_OBJECT: Duration = Duration::from_millis(1);
const MARK_TIMEOUT: Duration = Duration::from_secs(2);
const MARK_POLL: Duration = Duration::from_millis(10);
const GONE: u16 = 410;
/// Replaying a revision costs a request, so a longer gap is left as a gap.
const MOST_REVISIONS_REPLAYED: u64 = 5000;
/// An external cluster has other clients to serve, so it is asked for at most this many objects in one replay.
const MOST_OBJECTS_REPLAYED: u64 = 50_000;

pub struct Watcher {
    watch: Arc<Watch>,
    _task: AbortOnDropHandle<()>,
}

struct Watch {
    api: Api,
    kind: KindName,
    key: String,
    history: Arc<History>,
    start_over: Notify,
    /// The revision up to which every change is in the history; 0 for none.
    revision: AtomicU64,
    misses_nothing: AtomicBool,
}

fn has_event(state: &State, uid: &str, version: u64) -> bool {
    state.events.by_uid(uid).is_some_and(|known| known.version >= version)
}

impl Watcher {
    pub fn start(api: Api, kind: KindName, history: Arc<History>) -> Self {
        let watch = Arc::new(Watch {
            api,
            key: kind.key(),
            kind,
            history,
            start_over: Notify::new(),
            revision: 0.into(),
            misses_nothing: false.into(),
        });
        let running = watch.clone();
        let task = live::spawn(format!("the watch of {}", watch.key), async move {
            while !running.is_forbidden() {
                tokio::select! {
                    () = running.start_over.notified() => {}
                    pause = running.list_and_watch() => sleep(pause).await,
                }
            }
        });
        Self { watch, _task: task }
    }

    pub fn kind(&self) -> &KindName {
        &self.watch.kind
    }

    pub fn miss_nothing(&self) {
        self.watch.misses_nothing.store(true, Relaxed);
    }

    /// Lists everything anew, since what the watcher has seen no longer leads up to what the API holds.
    pub fn forget(&self, why: &str) {
        self.watch.revision.store(0, Relaxed);
        self.start_over(why);
    }

    fn start_over(&self, why: &str) {
        self.watch.see(Sight::Blind(why.to_owned()));
        self.watch.start_over.notify_one();
    }

    /// Waits until the history holds all that the API holds now. Where it cannot, the kind is marked blind.
    pub async fn catch_up(&self) {
        if self.watch.is_forbidden() {
            return;
        }
        let Watch { api, key, history, .. } = &*self.watch;
        let caught_up = async {
            // Discovery would wait out an outage, which the caller must learn of instead.
            api.try_get("/version").await?;
            let Some(resource) = self.watch.resource().await? else {
                if history.read(|state| !matches!(state.sight(key), Sight::Unserved(_))) {
                    self.watch.start_over.notify_one();
                }
                history.until(|state| matches!(state.sight(key), Sight::Unserved(_)).then_some(())).await;
                return Ok(());
            };
            if self.watch.catch_up_by_mark().await {
                return Ok(());
            }
            let mut versions = HashMap::new();
            let mut pages = std::pin::pin!(api.pages_of_versions(&resource));
            let mut revision = 0;
            while let Some(page) = pages.try_next().await? {
                revision = page.metadata.version();
                let items = page.items().filter(|item| !event_mark::is_one(&resource.kind, &item.generate_name));
                let items = items.map(|item| (item.uid.as_str(), item.version()));
                history.read(|state| {
                    // Events are many and never taken back, so only those that are still awaited matter.
                    let is_awaited =
                        |(uid, version): &(&str, u64)| key != kinds::EVENT || !has_event(state, uid, *version);
                    versions.extend(items.filter(is_awaited).map(|(uid, version)| (uid.to_owned(), version)));
                });
            }
            let is_caught_up = |state: &State| {
                if key == kinds::EVENT {
                    return versions.iter().all(|(uid, version)| has_event(state, uid, *version));
                }
                let known: HashMap<_, _> =
                    state.ever(key).map(|seen| (seen.object.uid(), seen.object.version())).collect();
                let has_all =
                    versions.iter().all(|(uid, version)| known.get(uid.as_str()).is_some_and(|known| known >= version));
                has_all
                    && state
                        .objects(key)
                        .all(|object| versions.contains_key(object.uid()) || object.version() > revision)
            };
            history.until(|state| (state.can_see(key) && is_caught_up(state)).then_some(())).await;
            Ok::<_, ApiError>(())
        };
        let objects = history
            .read(|state| if key == kinds::EVENT { state.events.iter().count() } else { state.tracked(key).count() });
        match timeout(history.time_scale.of(CATCH_UP_TIMEOUT + TIME_FOR_AN_OBJECT * objects as u32), caught_up).await {
            Ok(Ok(())) => {}
            _ if history.read(|state| matches!(state.sight(key), Sight::Blind(_))) => {}
            Ok(Err(error)) => self.start_over(&error.to_string()),
            Err(_) => self.start_over("the watch fell behind"),
        }
    }
}

impl Watch {
    fn is_forbidden(&self) -> bool {
        self.history.read(|state| state.is_forbidden(&self.key))
    }

    /// Returns whether it has caught up. Few events are as quick to list, and an external cluster is not written to.
    async fn catch_up_by_mark(&self) -> bool {
        let has_many = |state: &State| state.external.is_none() && state.events.iter().nth(PAGE).is_some();
        if self.key != kinds::EVENT || !self.history.read(has_many) {
            return false;
        }
        // A webhook or a quota may refuse the mark.
        let Ok(Ok(mark)) = timeout(self.history.time_scale.of(MARK_TIMEOUT), event_mark::make(&self.api)).await else {
            return false;
        };
        while self.revision.load(Relaxed) < mark || !self.history.read(|state| state.can_see(&self.key)) {
            sleep(MARK_POLL).await;
        }
        true
    }

    fn record(&self, record: Record) {
        if let Record::Object { object, .. } | Record::Deleted { object, .. } = &record
            && event_mark::is_one(object.text("/kind"), object.text("/metadata/generateName"))
        {
            return;
        }
        if self.key == kinds::NODE {
            let changes = self.history.read(|state| external::nodes::changes(state, &record));
            changes.into_iter().for_each(|change| self.history.record(change));
        }
        self.history.record(record);
    }

    fn see(&self, sight: Sight) {
        let is_news =
            self.history.read(|state| std::mem::discriminant(state.sight(&self.key)) != std::mem::discriminant(&sight));
        if is_news {
            self.history.record(Record::Sight { kind: self.key.clone(), sight });
        }
    }

    async fn resource(&self) -> Reply<Option<Resource>> {
        match BUILT_IN.iter().find(|(_, kind)| kind.eq_ignore_ascii_case(&self.key)) {
            Some((api_version, kind)) => Ok(Some(Resource::built_in(api_version, kind))),
            None => self.api.resolve(&self.kind).await,
        }
    }

    /// Returns, with how long to pause, when only a new list will do.
    async fn list_and_watch(&self) -> Duration {
        let resource = match self.list().await {
            Ok(Some(resource)) => resource,
            Ok(None) => {
                self.see(Sight::Unserved(self.kind.not_served()));
                return DISCOVERY_PAUSE;
            }
            Err(error) => {
                self.see(Sight::Blind(error.to_string()));
                return RETRY_PAUSE;
            }
        };
        loop {
            let ended = self.watch_from(&resource).await;
            let why = ended.as_ref().err().map_or_else(|| "the watch ended".to_owned(), ApiError::to_string);
            self.see(Sight::Blind(why));
            match ended.err().and_then(|error| error.code()) {
                Some(GONE | 404) => return Duration::ZERO,
                _ => sleep(RETRY_PAUSE).await,
            }
        }
    }

    /// Brings the history up to the API's present. `None` if the API has no such kind.
    async fn list(&self) -> Reply<Option<Resource>> {
        let Some(resource) = self.resource().await? else { return Ok(None) };
        if self.replay(&resource).await?.is_none() {
            if self.history.read(|state| state.can_see(&self.key)) {
                self.see(Sight::Blind("the API no longer has the changes that the watch missed".into()));
            }
            // A list that breaks off leaves a state that the API never had.
            self.revision.store(0, Relaxed);
            self.record_list(&resource, self.api.pages(&resource)).await?;
            self.history.record(Record::Sight { kind: self.key.clone(), sight: Sight::Listed });
        }
        Ok(Some(resource))
    }

    /// A restarted API server will not resume a watch, but until etcd compacts, it lists any earlier revision.
    async fn replay(&self, resource: &Resource) -> Reply<Option<()>> {
        let from = self.revision.load(Relaxed);
        // Events are still there after a gap.
        if from == 0 || !self.misses_nothing.load(Relaxed) || self.key == kinds::EVENT {
            return Ok(None);
        }
        let to = self.api.try_get(&format!("{}?limit=1", resource.path(None))).await?.version();
        let most = self.history.read(|state| match state.external {
            // A request costs about as much as ten objects do.
            Some(_) => MOST_OBJECTS_REPLAYED / (10 + state.tracked(&self.key).count() as u64),
            None => MOST_REVISIONS_REPLAYED,
        });
        if to.checked_sub(from).is_none_or(|missed| missed > most) {
            return Ok(None);
        }
        let list_at = |revision| async move {
            let path = format!("{}?resourceVersionMatch=Exact&resourceVersion={revision}", resource.path(None));
            self.api.get(&path).await.ok().filter(|listed| listed.version() == revision)
        };
        let mut lists = futures::stream::iter(from + 1..=to).map(list_at).buffered(8);
        self.see(Sight::Resumed);
        while let Some(listed) = lists.next().await {
            let Some(listed) = listed else { return Ok(None) };
            self.record_list(resource, futures::stream::iter([Ok(listed)])).await?;
        }
        Ok(Some(()))
    }

    async fn record_list(&self, resource: &Resource, pages: impl Stream<Item = Reply>) -> Reply<()> {
        let mut known: HashMap<String, Arc<Value>> = self
            .history
            .read(|state| state.tracked(&self.key).map(|seen| (seen.object.title(), seen.object.clone())).collect());
        let mut pages = std::pin::pin!(pages);
        let mut revision = 0;
        while let Some(mut page) = pages.try_next().await? {
            revision = page.version();
            let items = if let Value::Array(items) = page["items"].take() { items } else { Vec::new() };
            for mut object in items {
                // The items of a list do not say what they are.
                object["kind"] = resource.kind.as_str().into();
                object["apiVersion"] = resource.api_version.as_str().into();
                let is_known = match known.remove(&object.title()) {
                    Some(known) => known.version() == object.version() && known.uid() == object.uid(),
                    None => {
                        self.key == kinds::EVENT
                            && self.history.read(|state| has_event(state, object.uid(), object.version()))
                    }
                };
                if !is_known {
                    self.record(Record::Object { kind: self.key.clone(), object: object.into() });
                }
            }
        }
        known.into_values().for_each(|object| self.record(Record::Deleted { kind: self.key.clone(), object }));
        self.revision.store(revision, Relaxed);
        Ok(())
    }

    async fn watch_from(&self, resource: &Resource) -> Reply<()> {
        let mut events = Box::pin(self.api.watch(resource, self.revision.load(Relaxed)).await?);
        // A server refuses a version that is too old in the stream's first event, not in its status.
        let mut next = match timeout(RETRY_PAUSE, events.try_next()).await {
            Ok(first) => Some(first?),
            Err(_) => None,
        };
        let is_accepted = !matches!(next, Some(None | Some(WatchEvent::Error(_))));
        if is_accepted && !self.history.read(|state| state.can_see(&self.key)) {
            self.see(Sight::Resumed);
        }
        loop {
            let event = match next.take() {
                Some(first) => first,
                None => events.try_next().await?,
            };
            let kind = self.key.clone();
            let record = match event {
                None => return Ok(()),
                Some(WatchEvent::Error(status)) => return Err(kube::Error::Api(status).into()),
                Some(WatchEvent::Bookmark(mark)) => {
                    self.revision.fetch_max(mark.metadata.resource_version.parse().unwrap_or_default(), Relaxed);
                    continue;
                }
                Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                    Record::Object { kind, object: object.into() }
                }
                Some(WatchEvent::Deleted(object)) => Record::Deleted { kind, object: object.into() },
            };
            if let Record::Object { object, .. } | Record::Deleted { object, .. } = &record {
                self.revision.store(object.version(), Relaxed);
            }
            self.record(record);
        }
    }
}
