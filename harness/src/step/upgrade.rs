//! `upgrade` and `join`: the steps that put a version on nodes.

use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::cluster::Component;
use hopcheck_core::scenario::step::{Join, Method, Upgrade};

use super::Context;
use crate::cluster::Cluster;
use crate::distro::{Member, Release};

/// One node's part in a hop.
pub struct Change {
    pub before: Member,
    pub after: Member,
}

pub async fn perform(context: Context<'_>, step: &Upgrade) -> Done {
    let cluster = context.cluster;
    let mut releases = Vec::new();
    for wanted in step.to.iter() {
        releases.push(Some(context.release(wanted).await?));
    }
    if releases.is_empty() {
        releases.push(None);
    }
    let mut targets = cluster.select(&step.nodes)?;
    for release in releases {
        let changes = plan(cluster, step, targets.clone(), release.as_ref())?;
        match step.method {
            Method::InPlace => {
                for change in &changes {
                    in_place(cluster, change, step.drain == Some(true)).await?;
                }
            }
            Method::Suc => super::suc::upgrade(context, step, &changes).await?,
            Method::Replace => {
                for change in &changes {
                    targets.push(replace(cluster, change, step.drain != Some(false)).await?);
                }
            }
        }
        targets = cluster
            .members()
            .into_iter()
            .filter(|member| targets.iter().any(|target| target.number == member.number))
            .collect();
        cluster.prove_policy(&targets).await?;
        cluster.warn_of_skew();
    }
    Ok(())
}

/// What the hop changes, servers first. A node that is already as asked is left alone.
fn plan(cluster: &Cluster<'_>, step: &Upgrade, targets: Vec<Member>, release: Option<&Release>) -> Done<Vec<Change>> {
    let change = |before: Member| {
        let mut after = before.clone();
        after.release = release.unwrap_or(&before.release).clone();
        after.settings.merge(&step.config, &step.args, step.cis.as_ref());
        let is_change =
            after.release != before.release || after.settings != before.settings || step.method == Method::Replace;
        is_change.then_some(Change { before, after })
    };
    let changes: Vec<_> = targets.into_iter().filter_map(change).collect();
    if changes.is_empty() {
        let version = release.map_or(String::new(), |release| format!(" to {}", release.version));
        return Err(Stop::Skipped(format!("the hop{version} would change nothing")));
    }
    for Change { before, after } in &changes {
        before
            .release
            .version
            .hop_warning(&after.release.version)
            .into_iter()
            .for_each(|warning| cluster.history().warn(warning));
    }
    Ok(changes)
}

async fn in_place(cluster: &Cluster<'_>, Change { before, after }: &Change, drain: bool) -> Done {
    if drain {
        cluster.drain(before).await?;
    } else if before.release.version.line() != after.release.version.line() {
        cluster.history().warn("nodes change their minor version undrained, which upstream does not support".into());
    }
    cluster.waiter.doing(format!("{} was being installed on {}", after.release.version, after.name()));
    if after.release != before.release {
        cluster.distro.install(after, &cluster.environment.store).await?;
    }
    cluster.enrol(after);
    cluster.configure(after, &cluster.servers()).await?;
    let etcd_changed = before.settings.args(Component::Etcd) != after.settings.args(Component::Etcd);
    let started = cluster.restart(after, if etcd_changed { &["etcd"] } else { &[] }).await?;
    cluster.settle(after, started).await?;
    if drain { cluster.set_schedulable(after, true).await } else { Ok(()) }
}

/// The new node joins first, so that the cluster never has fewer than it began with.
async fn replace(cluster: &Cluster<'_>, Change { before, after }: &Change, drain: bool) -> Done<Member> {
    let mut recruit = cluster.recruit(after.role, after.release.clone());
    recruit.settings = after.settings.clone();
    (recruit.request.memory, recruit.request.cpus) = (after.settings.memory, after.settings.cpus);
    let joined = cluster.join(recruit).await?;
    cluster.remove(before, drain).await?;
    Ok(joined)
}

pub async fn join(context: Context<'_>, step: &Join) -> Done {
    let (cluster, first) = (context.cluster, context.cluster.first_server());
    let release = match &step.version {
        Some(wanted) => context.release(wanted).await?,
        None => first.release,
    };
    let mut recruit = cluster.recruit(step.role, release);
    // Hops may have changed the profile since the cluster began.
    recruit.settings.cis = first.settings.cis;
    recruit.settings.merge(&step.config, &step.args, None);
    cluster.join(recruit).await.map(drop)
}
