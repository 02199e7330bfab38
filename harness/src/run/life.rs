//! What happens to one cluster: fetch, provision or restore, steps, and perhaps a checkpoint.

use std::time::Duration;

use super::checkpoint::{Checkpoint, Saved};
use super::{Keep, Needs, Verdict, fetch_all, gather, hosting, steps};
use crate::cluster::Cluster;
use crate::distro::{self, Release};
use crate::environment::Environment;
use crate::history::Record;
use crate::provider::Owner;
use crate::report::CellResult;
use crate::scenario::Cell;
use crate::step::Context;
use crate::text::counted;
use crate::wait::{Done, Stop, Waiter};

const START_DEADLINE_PER_NODE: Duration = Duration::from_secs(300);

/// Where a cluster comes from, and so which of its cell's steps it runs.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Fresh,
    /// Fresh, and saved after the steps before the checkpoint.
    ToSave(&'a Checkpoint),
    Restored(&'a Checkpoint, &'a Saved),
}

pub struct Life<'a> {
    pub cell: &'a Cell,
    pub origin: Origin<'a>,
    pub environment: &'a Environment,
    pub waiter: &'a Waiter,
    pub owner: &'a Owner,
    pub keep: &'a Keep,
    pub result: &'a mut CellResult,
}

impl Life<'_> {
    pub async fn live(&mut self) -> Done {
        let Self { cell, origin, environment, waiter, owner, .. } = *self;
        let (spec, progress) = (&cell.scenario.cluster, &waiter.progress);
        if let Some(why) = hosting::hindrance(cell) {
            return Err(Stop::Skipped(why));
        }
        let needs = progress.phase("fetch", gather(cell, environment, &|doing| progress.announce(doing))).await?;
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
            let cell = match origin {
                Origin::Fresh => cell,
                Origin::ToSave(checkpoint) => &checkpoint.before,
                Origin::Restored(checkpoint, _) => &checkpoint.after,
            };
            Box::pin(steps::run(Context { cell, cluster: &cluster }, self.keep, self.result)).await
        };
        let done = tokio::select! {
            done = work => done,
            error = cluster.until_a_node_stops() => return Err(error.into()),
        };
        cluster.confirm_nodes_are_on().await?;
        cluster.recorder.catch_up_nodes().await;
        done?;
        match origin {
            Origin::ToSave(checkpoint) if self.result.verdict == Verdict::Passed => {
                let save = async { Ok(checkpoint.keep(secrets, cluster.save(&checkpoint.shelf).await?)?) };
                progress.phase("save", waiter.within(self.deadline(), save)).await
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
            let restore = waiter.within(deadline, cluster.restore_nodes(release, &checkpoint.shelf));
            waiter.progress.phase(&format!("restore {nodes} from {}", checkpoint.shelf.name), restore).await?;
            return waiter
                .progress
                .phase(&format!("resume {version}"), waiter.within(deadline, cluster.resume(&saved.ready_pods)))
                .await;
        }
        waiter
            .progress
            .phase(&format!("create {nodes}"), waiter.within(deadline, cluster.create_nodes(release)))
            .await?;
        waiter.progress.phase(&format!("start {version}"), waiter.within(deadline, cluster.start())).await
    }

    fn note_releases(&mut self, needs: &Needs) {
        for (wanted, release) in &needs.releases {
            self.waiter
                .history
                .record(Record::Resolved { wanted: wanted.to_string(), version: release.version.clone() });
            self.result.versions.insert(wanted.to_string(), release.version.to_string());
            let Some(stand_ins) = &release.stand_ins else { continue };
            self.waiter.progress.warn(format!("{} runs with stand-ins: {}", release.version, stand_ins.about));
            if let Some(version) = &stand_ins.kubernetes {
                self.waiter.progress.warn(format!(
                    "its components report {version}, so a hop is proved by the distro's own version and its image tags"
                ));
            }
        }
    }
}
