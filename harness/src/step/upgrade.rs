//! `upgrade`: one hop or several, in place, by Plans or by replacing nodes.

use hopcheck_core::history::{Done, Record, Source, Stop, kinds};
use hopcheck_core::scenario::step::{Method, Upgrade};

use super::Context;
use crate::cluster::Nodes;
use crate::distro::{Image, Member, Release};

/// One node's part in a hop.
pub struct Change {
    pub before: Member,
    pub after: Member,
}

pub async fn perform(context: Context<'_>, step: &Upgrade) -> Done {
    if context.session.host_access().is_some() {
        return super::suc::external::upgrade(context, step).await;
    }
    let nodes = context.nodes()?;
    let mut releases = Vec::new();
    for wanted in step.to.iter() {
        releases.push(Some(context.release(wanted).await?));
    }
    if releases.is_empty() {
        releases.push(None);
    }
    let mut images = Vec::new();
    for written in step.images.iter() {
        images.push(context.environment.image(context.cell, written).await?);
    }
    let mut targets = nodes.select(&step.nodes)?;
    for (index, release) in releases.into_iter().enumerate() {
        if index > 0 {
            // The reports show the nodes and the pods as they are here.
            context.session.catch_up(&[kinds::NODE, kinds::POD].map(Source::kind)).await;
            context.session.history().record(Record::NextHop {});
        }
        let changes = changes_of(context, step, targets.clone(), release.as_ref(), &images)?;
        load_images_ahead(nodes, step, &changes).await;
        let baseline = nodes.baseline().await;
        let mut hopped: Vec<_> = changes.iter().map(|change| change.after.clone()).collect();
        match step.method {
            Method::InPlace => {
                for change in &changes {
                    let hop = in_place(context, change, step.drain == Some(true));
                    with_images(nodes, std::slice::from_ref(change), &images, hop).await?;
                }
            }
            Method::Suc => with_images(nodes, &changes, &images, super::suc::upgrade(context, step, &changes)).await?,
            Method::Replace => {
                hopped.clear();
                for change in &changes {
                    hopped.push(replace(nodes, change, step.drain != Some(false)).await?);
                }
                targets.extend(hopped.clone());
            }
        }
        let mut members = nodes.members();
        members.retain(|member| targets.iter().any(|target| target.number == member.number));
        targets = members;
        nodes.await_packaged(&baseline, &hopped).await?;
        nodes.prove_policy(&targets).await?;
        nodes.warn_of_skew();
    }
    Ok(())
}

/// What the hop changes, servers first. A node that has proved to be as asked is left alone.
fn changes_of(
    context: Context<'_>,
    step: &Upgrade,
    targets: Vec<Member>,
    release: Option<&Release>,
    images: &[Image],
) -> Done<Vec<Change>> {
    let nodes = context.nodes()?;
    let change = |before: Member| {
        let mut after = before.clone();
        after.release = release.unwrap_or(&before.release).clone();
        after.settings.merge(&step.config, &step.args, step.cis.as_ref());
        after.settings.images.extend(images.iter().cloned());
        let is_change = !after.runs_as(&before) || nodes.is_in_mid_hop(&before) || step.method == Method::Replace;
        is_change.then_some(Change { before, after })
    };
    let changes: Vec<_> = targets.into_iter().filter_map(change).collect();
    if changes.is_empty() {
        let version = release.map_or(String::new(), |release| format!(" to {}", release.version));
        return Err(Stop::Skipped(format!("the hop{version} would change nothing")));
    }
    for Change { before, after } in &changes {
        if let Some(warning) = before.release.version.hop_warning(&after.release.version) {
            context.session.history().warn(warning);
        }
    }
    Ok(changes)
}

/// Gives every node the images of the release that servers are about to take.
async fn load_images_ahead(nodes: &Nodes<'_>, step: &Upgrade, changes: &[Change]) {
    let brings_addons =
        |change: &&Change| change.after.role.serves_api() && change.before.release != change.after.release;
    let Some(Change { after: server, .. }) = changes.iter().find(brings_addons) else { return };
    let mut members = nodes.members();
    // That server loads them as it starts.
    if step.method == Method::InPlace || (step.method == Method::Suc && members.len() == 1) {
        members.retain(|member| member.number != server.number);
    }
    for member in &mut members {
        member.release = server.release.clone();
        member.settings.merge(&step.config, &step.args, None);
    }
    nodes.load_images(&members).await;
}

/// Loads the step's images into these nodes, and then makes their `hop`. A node that is down gets them afterwards.
async fn with_images(nodes: &Nodes<'_>, changes: &[Change], images: &[Image], hop: impl Future<Output = Done>) -> Done {
    let (running, down): (Vec<_>, Vec<_>) = changes.iter().partition(|change| nodes.can_import_images(&change.before));
    for Change { before, .. } in running {
        let lacking: Vec<_> = images.iter().filter(|image| !before.settings.images.contains(*image)).cloned().collect();
        nodes.import_images(before, &lacking).await?;
    }
    Box::pin(hop).await?;
    for Change { after, .. } in down {
        nodes.import_images(after, images).await?;
    }
    Ok(())
}

async fn in_place(context: Context<'_>, Change { before, after }: &Change, drain: bool) -> Done {
    let session = context.session;
    if drain {
        session.drain(&before.hostname, before.name()).await?;
    } else if before.release.version.line() != after.release.version.line() {
        session.history().warn("nodes change their minor version undrained, which upstream does not support".into());
    }
    let nodes = context.nodes()?;
    nodes.hop(before, after).await?;
    if drain {
        session.set_schedulable(&after.hostname, true).await?;
    }
    nodes.end_hop(after);
    Ok(())
}

/// The new node joins first, so that the cluster never has fewer than it began with.
async fn replace(nodes: &Nodes<'_>, Change { before, after }: &Change, drain: bool) -> Done<Member> {
    let mut plan = nodes.plan_node(after.role, after.release.clone());
    (plan.role, plan.release, plan.settings) = (after.role, after.release.clone(), after.settings.clone());
    plan.request.memory = after.settings.memory;
    plan.request.cpus = after.settings.cpus;
    let joined = nodes.join(plan).await?;
    nodes.remove(before, drain).await?;
    Ok(joined)
}
