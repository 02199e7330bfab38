//! What happens to one cluster: fetch, provision or restore, steps, and perhaps a checkpoint.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hopcheck_core::base::Verdict;
use hopcheck_core::base::text::counted;
use hopcheck_core::history::{Done, PhaseKind, Record, Stop};
use hopcheck_core::scenario::{Cell, doubtful_settings};
use indexmap::IndexSet;

use super::checkpoint::{Checkpoint, Saved};
use super::{Keep, Kept, KeptCluster, Needs, Turn, fetch_all, gather, hosting, steps, tools};
use crate::cluster::{self, Nodes, Session};
use crate::distro::{self, Member, Release, Site};
use crate::environment::Environment;
use crate::live::Waiter;
use crate::provider::{FixedNodes, Lease, Owner, Provider};
use crate::step::Context;

const START_DEADLINE_PER_NODE: Duration = Duration::from_secs(300);

/// Where a cluster comes from, and so which of its cell's steps it runs.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Fresh,
    /// The cluster is fresh, and is saved after the steps before the checkpoint.
    ToSave(&'a Checkpoint),
    Restored(&'a Checkpoint, &'a Saved),
    /// An earlier run has kept the cluster.
    Kept(&'a KeptCluster),
}

impl<'a> Origin<'a> {
    /// The cell with just the steps that this cluster runs.
    pub fn steps_of(self, cell: &'a Cell) -> &'a Cell {
        match self {
            Self::Fresh | Self::Kept(_) => cell,
            Self::ToSave(checkpoint) => &checkpoint.before,
            Self::Restored(checkpoint, _) => &checkpoint.after,
        }
    }
}

pub struct Lifecycle<'a> {
    pub cell: &'a Cell,
    pub origin: Origin<'a>,
    pub environment: &'a Environment,
    pub waiter: &'a Waiter,
    pub owner: &'a Owner,
    pub keep: &'a Keep,
    pub turn: &'a Turn,
    /// The cell's turn had not come when its history began.
    pub is_ahead: bool,
    /// This gets the cluster's lease, just before anything of the cluster is made.
    pub lease: &'a OnceLock<Lease>,
    /// This gets what `run --on` must know of a cluster that is kept, once its steps have ended.
    pub left: &'a OnceLock<Kept>,
    /// When a fresh cluster began to start.
    pub turn_began: OnceLock<Instant>,
}

impl Lifecycle<'_> {
    /// Runs the cluster's life, and returns what stopped the cell outside its steps. They record their own verdict.
    pub async fn run(&self) -> Done {
        let Self { cell, origin, environment, waiter, owner, .. } = *self;
        let spec = &cell.scenario.cluster;
        let history = &waiter.history;
        if let Some(why) = hosting::skip_reason(cell, &environment.backends) {
            return Err(Stop::Skipped(why));
        }
        let needs = history
            .phase(PhaseKind::Fetch, "fetch", gather(cell, environment, &|doing| history.progress.announce(doing)))
            .await?;
        self.note_releases(&needs);
        if let Some(why) = needs.idle_hop(cell).filter(|_| !matches!(origin, Origin::Kept(_))) {
            return Err(Stop::Skipped(why));
        }
        let [starting, _] = needs.starting_and_later(cell);
        let versions: IndexSet<_> = starting.iter().map(|(_, release)| release.version.to_string()).collect();
        let versions = format!("{} {}", spec.distro, Vec::from_iter(versions).join(" and "));
        let Needs { mut site, node_image, mut supplies, releases, later_files, mut warnings, .. } = needs;
        if let Origin::Restored(_, saved) = origin {
            site.secrets = saved.secrets.clone();
            site.restored_nodes = spec.node_names().count() as u8;
        }
        if let Origin::Kept(cluster) = origin {
            cluster.kept.settle(&mut site)?;
            warnings.extend(cluster.warnings.iter().cloned());
        }
        let secrets = site.secrets.clone();
        let passwords = site.registries.credentials().flat_map(|(_, credentials)| credentials.secrets());
        passwords.chain([secrets.token.clone()]).for_each(|secret| environment.redactor.learn(&secret));
        site.install_env.iter().for_each(|(name, value)| environment.redactor.learn_named(name, value));

        let provider = if let Origin::Kept(_) = origin {
            Box::new(FixedNodes)
        } else {
            let lease = Lease::take(&owner.cluster, spec.provider)?;
            self.lease.get_or_init(|| lease);
            let has_checkpoint = !matches!(origin, Origin::Fresh);
            let opening = hosting::open(cell, environment, owner, node_image, &mut site, has_checkpoint);
            // A cell waits for free machines for as long as others use them.
            match spec.provider.has_pool() {
                true => opening.await?,
                false => waiter.within(START_DEADLINE_PER_NODE, async { Ok(opening.await?) }).await?,
            }
        };
        site.datastore_endpoint.iter().for_each(|address| environment.redactor.learn_named("datastore", address));
        let distro = distro::new(spec.distro, site.clone())?;
        if self.keep.cluster && matches!(origin, Origin::Fresh) {
            let store = &environment.store;
            let wanted = tools::for_a_kept_cluster(cell, distro.tools(store.arch), store).await;
            (supplies.tools, warnings) = tools::fetch(wanted, store).await;
        }
        warnings.into_iter().for_each(|warning| history.warn(warning));
        let session = Session::new(waiter);
        let nodes = Nodes::new(&session, environment, spec, &*distro, &*provider, supplies);
        let work = async {
            let fetch_later = async { Ok(fetch_all(&later_files, &environment.store).await?) };
            tokio::try_join!(self.start(&nodes, &releases[0].1, &versions), fetch_later)?;
            if let Origin::Kept(cluster) = origin {
                cluster.begin()?;
            }
            // An interrupt drops this future, and the cluster must be known then too.
            let _noted_at_the_end = scopeguard::guard((), |()| self.note_what_is_left(&site, &nodes));
            let context = Context::new(origin.steps_of(cell), environment, &session, Some(&nodes));
            Done::Ok(Box::pin(steps::run(context, self.keep, self.turn)).await)
        };
        let done = tokio::select! {
            done = work => done,
            error = nodes.until_a_node_stops() => return Err(error.into()),
        };
        nodes.confirm_nodes_are_on().await?;
        tokio::join!(session.recorder.catch_up_nodes(), self.measure(&nodes, &*provider));
        if let Err(Stop::Failed(failure)) = &done {
            session.inquire(failure).await;
        }
        let verdict = done?;
        match origin {
            Origin::ToSave(checkpoint) if verdict == Verdict::Passed => {
                let members = nodes.members();
                nodes.set_archives_aside().await?;
                drop(nodes);
                let save = async {
                    let ready_pods = cluster::save(session, &members, &*provider, &checkpoint.location).await?;
                    Ok(checkpoint.keep(secrets, ready_pods)?)
                };
                self.phase(PhaseKind::Save, "save".into(), save).await
            }
            _ => Ok(()),
        }
    }

    /// Tells the schedule what a fresh cluster has taken of the host.
    async fn measure(&self, nodes: &Nodes<'_>, provider: &dyn Provider) {
        let Some(began) = self.turn_began.get().filter(|_| self.turn.is_measured) else { return };
        let members = nodes.members();
        let names: Vec<_> = members.iter().map(Member::name).collect();
        if let Some(usage) = provider.measure(&names, began.elapsed()).await {
            tracing::debug!("the cluster took {:.2} cores and {} MiB", usage.cores, usage.memory >> 20);
            self.turn.usage.get_or_init(|| usage);
        }
    }

    fn note_what_is_left(&self, site: &Site, nodes: &Nodes<'_>) {
        if self.keep.cluster {
            let before = if let Origin::Kept(cluster) = self.origin { Some(&cluster.kept.nodes) } else { None };
            self.left.get_or_init(|| Kept::new(self.cell, site, nodes.as_kept(before)));
        }
    }

    fn deadline(&self) -> Duration {
        START_DEADLINE_PER_NODE * (1 + self.cell.scenario.cluster.node_names().count() as u32)
    }

    /// Brings up the cluster that the steps begin with.
    async fn start(&self, nodes: &Nodes<'_>, release: &Release, versions: &str) -> Done {
        let spec = &self.cell.scenario.cluster;
        let count = counted(spec.node_names().count(), "node");
        if let Origin::Restored(checkpoint, saved) = self.origin {
            let title = format!("restore {count} from {}", checkpoint.location.name);
            self.phase(PhaseKind::Restore, title, nodes.restore_nodes(release, &checkpoint.location)).await?;
            return self.phase(PhaseKind::Resume, format!("resume {versions}"), nodes.resume(&saved.ready_pods)).await;
        }
        if let Origin::Kept(cluster) = self.origin {
            let title = format!("attach to {}", cluster.id);
            return self.phase(PhaseKind::Resume, title, nodes.attach(&cluster.kept.nodes, &cluster.nodes)).await;
        }
        self.phase(PhaseKind::Create, format!("create {count}"), nodes.create_nodes(release)).await?;
        if self.is_ahead {
            self.waiter.history.phase(PhaseKind::Queue, "wait for its turn", self.turn.wait()).await?;
        }
        self.turn_began.get_or_init(Instant::now);
        self.phase(PhaseKind::Start, format!("start {versions}"), nodes.start()).await
    }

    /// Runs `work` as a phase, with a deadline that grows with the number of nodes.
    async fn phase(&self, kind: PhaseKind, title: String, work: impl Future<Output = Done>) -> Done {
        self.waiter.history.phase(kind, title, self.waiter.within(self.deadline(), Box::pin(work))).await
    }

    fn note_releases(&self, needs: &Needs) {
        let history = &self.waiter.history;
        doubtful_settings(self.cell).into_iter().for_each(|problem| history.warn(problem.message));
        let facts = self.cell.scenario.cluster.distro.facts();
        for (wanted, release) in needs.starting_and_later(self.cell).concat() {
            let digest = release.build.as_ref().map(|build| build.digest.clone());
            history.record(Record::Resolved { wanted: wanted.to_string(), version: release.version.clone(), digest });
            facts.novelty_warning(release.version.line()).into_iter().for_each(|warning| history.warn(warning));
            let Some(stand_ins) = &release.stand_ins else { continue };
            history.warn(format!("{} runs with stand-ins: {}", release.version, stand_ins.about));
            if let Some(version) = &stand_ins.kubernetes {
                history.warn(format!(
                    "its components report {version}, so a hop is proved by the distro's own version and its image tags"
                ));
            }
        }
    }
}
