//! Begins the session with an external cluster: finds out what its credential may see, and lists all of that.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::future::try_join_all;
use hopcheck_core::base::object::Object;
use hopcheck_core::base::version::Version;
use hopcheck_core::check::{self, Answer, Check};
use hopcheck_core::history::{Done, External, KindName, Sight, Source, State, Stop, kinds};
use hopcheck_core::scenario::Cell;
use tempfile::TempDir;

use super::{Machines, Session};
use crate::api::{Api, ApiError, KubeContext, Resource};
use crate::cluster::OwnNamespace;
use crate::distro::cis;
use crate::observe::external::{Observer, note};
use crate::observe::{BUILT_IN, OwnPlace, SURVEYED};

const ANSWER_DEADLINE: Duration = Duration::from_secs(60);
const LISTING_DEADLINE: Duration = Duration::from_secs(900);
/// Without these there is no hop to find and nothing to judge.
const ESSENTIAL: [&str; 3] = [kinds::NAMESPACE, kinds::NODE, kinds::POD];
const FIX: &str = "grant the role that `hopcheck watch --print-roles` prints";

/// What programs on the host need to reach an external cluster.
pub struct HostAccess {
    pub context: KubeContext,
    scratch: TempDir,
}

impl HostAccess {
    /// A folder that only this user can open, and that goes with the session.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

impl Session<'_> {
    /// There is none for a cluster that hopcheck made.
    pub fn host_access(&self) -> Option<&HostAccess> {
        self.host_access.get()
    }

    /// Connects, and returns once all that may be seen is in the history. `namespace` is made if the cell has probes.
    pub async fn reach(
        &self,
        cell: &Cell,
        context: KubeContext,
        machines: Machines<'_>,
        namespace: &OwnNamespace,
    ) -> Done {
        let history = &self.waiter.history;
        let probes = &cell.scenario.cluster.probes;
        let (api, address) = Api::external(context.clone(), history.redactor.clone()).await?;
        note(history, External::Reached { address: address.clone(), has_probes: probes.enabled });
        let examined = tokio::time::timeout(history.time_scale.of(ANSWER_DEADLINE), self.examine(&api, cell)).await;
        let examined = examined.unwrap_or_else(|_| Err(anyhow!("it is silent")));
        examined.with_context(|| format!("cannot use the cluster at {address}"))?;

        self.recorder.watch_built_in(&api);
        self.waiter.within(LISTING_DEADLINE, self.until_recorded(are_listed)).await?;
        let read = tokio::time::timeout(history.time_scale.of(ANSWER_DEADLINE), self.read_machines(machines)).await;
        read.context("the machines of --hosts have not all answered")??;

        let mut place = None;
        if has_own_objects(cell) {
            namespace.create(&api, &context, &address).await?;
            let may_have_psp = self.kubernetes_version().is_ok_and(|version| cis::uses_psp(&version));
            place = Some(OwnPlace::external(namespace.name.clone(), probes, may_have_psp));
        }
        let scratch =
            tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir();
        let scratch = scratch.context("cannot make a temporary folder")?;
        self.host_access.get_or_init(|| HostAccess { context, scratch });
        let checks = cell.checks().map(|check| check.check().clone()).collect();
        self.recorder.observe_external(Observer::start(&api, history, place, checks));
        self.connect(api);
        Ok(())
    }

    /// The version that the API server of an external cluster has reported last, without what a cloud adds to it.
    pub fn kubernetes_version(&self) -> Done<Version> {
        let reported =
            self.history().read(|state| state.external.as_ref()?.hop.api.last().cloned()).unwrap_or_default();
        let upstream = reported.split(['-', '+']).next().unwrap_or_default();
        reported.parse().or_else(|_| upstream.parse()).map_err(Stop::broken)
    }

    /// It only reads, since even a review of access is a write in an audit log.
    async fn examine(&self, api: &Api, cell: &Cell) -> Result<()> {
        let history = self.history();
        let version = api.try_get("/version").await?.text("/gitVersion").to_owned();
        let distro = cell.scenario.cluster.distro;
        match distro.facts().revision {
            _ if version.is_empty() => bail!("what answers there is no Kubernetes API"),
            Some(revision) if !version.contains(revision) => bail!("it runs {version}, which is not {distro}"),
            _ => note(history, External::ApiVersion(version)),
        }

        let built_in = BUILT_IN.map(|(version, kind)| (Resource::built_in(version, kind), true));
        let listed = SURVEYED.into_iter().chain([("coordination.k8s.io/v1", "Lease")]);
        let listed = listed
            .filter(|kind| !BUILT_IN.contains(kind))
            .map(|(version, kind)| (Resource::built_in(version, kind), false));
        let each = built_in.into_iter().chain(listed).map(async |(resource, is_watched)| {
            let kind = resource.kind.to_lowercase();
            match refusal(api, &resource, is_watched).await? {
                Some(why) if ESSENTIAL.contains(&kind.as_str()) => bail!("{why}; {FIX}"),
                Some(_) => note(history, External::Forbidden { kind }),
                None => {}
            }
            Ok(())
        });
        try_join_all(each).await?;
        api.try_get("/api/v1/namespaces/default").await.map_err(|error| anyhow!("{error}; {FIX}"))?;

        // A check that could never be judged is refused now, and not after the upgrade.
        for written in cell.checks().filter(|written| !matches!(written.check(), Check::Healthy(_))) {
            for source in check::sources(written.check()) {
                let Source::Kind(kind) = source else { continue };
                if let Some(why) = refusal_of_kind(api, &kind).await? {
                    bail!("the check `{}` cannot be judged: {why}", written.name());
                }
            }
        }
        Ok(())
    }
}

/// Whether a check of the cell makes objects of hopcheck's own.
fn has_own_objects(cell: &Cell) -> bool {
    let makes_objects = |source: &Source| match source {
        Source::Probe(probe) => probe.target != hopcheck_core::history::Target::Api,
        source => matches!(source, Source::Canary | Source::Writes),
    };
    cell.scenario.cluster.probes.enabled && check::sources_of(cell.checks()).iter().any(makes_objects)
}

/// A kind that is not served yet may be installed by a step.
async fn refusal_of_kind(api: &Api, kind: &KindName) -> Result<Option<String>> {
    let Some(resource) = api.resolve(kind).await? else { return Ok(None) };
    refusal(api, &resource, true).await
}

/// The API's words if the credential may not list this kind in all namespaces, or may not watch it.
async fn refusal(api: &Api, resource: &Resource, is_watched: bool) -> Result<Option<String>> {
    let asking = async {
        let revision = api.get(&format!("{}?limit=1", resource.path(None))).await?.version();
        if is_watched { api.watch(resource, revision).await.map(drop) } else { Ok(()) }
    };
    match asking.await {
        Err(ApiError::Refused { code: 403, message }) => Ok(Some(message)),
        reply => Ok(reply.map(|()| None)?),
    }
}

fn are_listed(state: &State) -> Answer {
    let mut kinds = BUILT_IN.iter().map(|(_, kind)| kind.to_lowercase());
    match kinds.find(|kind| !state.is_forbidden(kind) && !state.can_see(kind)) {
        None => Answer::met(""),
        Some(kind) => match state.sight(&kind) {
            Sight::Blind(why) => Answer::unknown(format!("no {kind} could be listed: {why}")),
            _ => Answer::unknown(format!("the objects of the kind {kind} were still being listed")),
        },
    }
}
