//! What happens to one cluster: fetch, provision or restore, steps, and perhaps a checkpoint.

use std::time::Duration;

use hopcheck_core::base::Verdict;
use hopcheck_core::base::text::counted;
use hopcheck_core::history::{Done, PhaseKind, Record, Stop};
use hopcheck_core::scenario::Cell;

use super::checkpoint::{Checkpoint, Saved};
use super::{Keep, Needs, fetch_all, gather, hosting, steps};
use crate::cluster::Cluster;
use crate::distro::{self, Release};
use crate::environment::Environment;
use crate::live::Waiter;
use crate::provider::Owner;
use crate::step::Context;

const START_DEADLINE_PER_NODE: Duration = Duration::from_secs(300);

/// Where a cluster comes from, and so which of its cell's steps it runs.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Fresh,
    /// Fresh, and saved after the steps before the checkpoint.
    ToSave(&'a Checkpoint),
    Restored(&'a Checkpoint, &'a Saved),
}

impl<'a> Origin<'a> {
    /// The cell with just the steps that this cluster runs.
    pub fn steps_of(self, cell: &'a Cell) -> &'a Cell {
        match self {
            Self::Fresh => cell,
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
}

impl Lifecycle<'_> {
    /// The steps record their own verdict. This returns what stopped the cell outside them.
    pub async fn run(&self) -> Done {
        let Self { cell, origin, environment, waiter, owner, .. } = *self;
        let (spec, history) = (&cell.scenario.cluster, &waiter.history);
        if let Some(why) = hosting::skip_reason(cell) {
            return Err(Stop::Skipped(why));
        }
        let needs = history
            .phase(PhaseKind::Fetch, "fetch", gather(cell, environment, &|doing| history.progress.announce(doing)))
            .await?;
        self.note_releases(&needs);
        if let Some(why) = needs.idle_hop(cell) {
            return Err(Stop::Skipped(why));
        }
        let Needs { mut site, node_image, supplies, releases, later_files, .. } = needs;
        if let Origin::Restored(_, saved) = origin {
            (site.secrets, site.restored_nodes) = (saved.secrets.clone(), spec.node_names().count() as u8);
        }
        let secrets = site.secrets.clone();
        let passwords = site.registries.configs.values().filter_map(|access| Some(&access.auth.as_ref()?.password));
        passwords.chain([&secrets.token]).for_each(|secret| environment.redactor.learn(secret));

        let opening = hosting::open(cell, environment, owner, node_image, &mut site, !matches!(origin, Origin::Fresh));
        let provider = waiter.within(START_DEADLINE_PER_NODE, async { Ok(opening.await?) }).await?;
        let distro = distro::new(spec.distro, site)?;
        let cluster = Cluster::new(environment, spec, &*distro, waiter, provider, supplies);
        let work = async {
            let fetch_later = async { Ok(fetch_all(&later_files, &environment.store).await?) };
            tokio::try_join!(self.start(&cluster, &releases[0].1), fetch_later)?;
            let context = Context { cell: origin.steps_of(cell), session: &cluster.session, cluster: &cluster };
            Done::Ok(Box::pin(steps::run(context, self.keep)).await)
        };
        let done = tokio::select! {
            done = work => done,
            error = cluster.until_a_node_stops() => return Err(error.into()),
        };
        cluster.confirm_nodes_are_on().await?;
        cluster.recorder.catch_up_nodes().await;
        let verdict = done?;
        match origin {
            Origin::ToSave(checkpoint) if verdict == Verdict::Passed => {
                let save = async { Ok(checkpoint.keep(secrets, cluster.save(&checkpoint.location).await?)?) };
                history.phase(PhaseKind::Save, "save", waiter.within(self.deadline(), save)).await
            }
            _ => Ok(()),
        }
    }

    fn deadline(&self) -> Duration {
        START_DEADLINE_PER_NODE * (1 + self.cell.scenario.cluster.node_names().count() as u32)
    }

    async fn start(&self, cluster: &Cluster<'_>, release: &Release) -> Done {
        let (waiter, spec, deadline) = (self.waiter, cluster.spec, self.deadline());
        let (nodes, version) =
            (counted(spec.node_names().count(), "node"), format!("{} {}", spec.distro, release.version));
        if let Origin::Restored(checkpoint, saved) = self.origin {
            let restore = waiter.within(deadline, cluster.restore_nodes(release, &checkpoint.location));
            waiter
                .history
                .phase(PhaseKind::Restore, format!("restore {nodes} from {}", checkpoint.location.name), restore)
                .await?;
            return waiter
                .history
                .phase(
                    PhaseKind::Resume,
                    format!("resume {version}"),
                    waiter.within(deadline, cluster.resume(&saved.ready_pods)),
                )
                .await;
        }
        waiter
            .history
            .phase(PhaseKind::Create, format!("create {nodes}"), waiter.within(deadline, cluster.create_nodes(release)))
            .await?;
        waiter
            .history
            .phase(PhaseKind::Start, format!("start {version}"), waiter.within(deadline, cluster.start()))
            .await
    }

    fn note_releases(&self, needs: &Needs) {
        for (wanted, release) in &needs.releases {
            self.waiter
                .history
                .record(Record::Resolved { wanted: wanted.to_string(), version: release.version.clone() });
            let Some(stand_ins) = &release.stand_ins else { continue };
            self.waiter.history.warn(format!("{} runs with stand-ins: {}", release.version, stand_ins.about));
            if let Some(version) = &stand_ins.kubernetes {
                self.waiter.history.warn(format!(
                    "its components report {version}, so a hop is proved by the distro's own version and its image tags"
                ));
            }
        }
    }
}
