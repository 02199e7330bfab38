//! `controller`, and `upgrade` by system-upgrade-controller's Plans.

use std::time::Duration;

use anyhow::Result;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::{self, Answer, PlanState};
use hopcheck_core::history::{Done, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Controller, Upgrade};
use hopcheck_core::yaml::manifest;
use serde_json::Value;

use super::upgrade::Change;
use super::{Context, objects};
use crate::distro::{Member, suc};
use crate::environment::Environment;

/// How long a running controller gets to create its own CRD.
const CRD_PATIENCE: Duration = Duration::from_secs(30);

/// The default controller's, if there is no `controller`.
pub async fn controller_manifests(
    cell: &Cell,
    environment: &Environment,
    controller: Option<&Controller>,
) -> Result<Vec<Value>> {
    let version = match controller.map(|controller| (controller, &controller.version)) {
        Some((controller, None)) => return objects::load(cell, environment, &controller.manifests).await,
        Some((_, Some(version))) => version.as_str(),
        None => suc::DEFAULT_VERSION,
    };
    let mut objects = Vec::new();
    for asset in suc::manifests(
        &version.parse().map_err(anyhow::Error::msg)?,
        controller.is_none_or(|controller| controller.crd),
    ) {
        objects.extend(manifest::read(&environment.store.fetch(&asset).await?)?);
    }
    // v0.13.4 lists its Role before its Namespace. `apply` shows that bug; this step is for getting past it.
    objects.sort_by_key(|object| object["kind"] != "Namespace");
    Ok(objects)
}

pub async fn install(context: Context<'_>, controller: &Controller) -> Done {
    install_or_default(context, Some(controller)).await
}

async fn install_or_default(Context { cell, cluster, .. }: Context<'_>, controller: Option<&Controller>) -> Done {
    let mut objects = controller_manifests(cell, cluster.environment, controller).await?;
    if cluster.supplies.is_isolated {
        let policies =
            objects.iter_mut().filter_map(|object| object.pointer_mut("/data/SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY"));
        policies.for_each(|policy| *policy = "IfNotPresent".into());
    }
    objects::apply(cluster, &objects).await?;
    cluster.recorder.catch_up(cluster.api(), &[Source::kind(kinds::DEPLOYMENT)]).await;
    let deployments: Vec<_> =
        objects.iter().filter(|object| object["kind"] == "Deployment").map(Object::name).collect();
    cluster
        .waiter
        .until(|state| {
            match state
                .objects(kinds::DEPLOYMENT)
                .find(|found| deployments.contains(&found.name()) && !found.is_rolled_out())
            {
                Some(deployment) => {
                    Answer::pending("the controller was not up").waiting_on(vec![Suspect::object(deployment)])
                }
                None => Answer::met(""),
            }
        })
        .await
}

fn has_controller(state: &State) -> bool {
    state
        .objects(kinds::DEPLOYMENT)
        .any(|deployment| deployment["spec"]["template"].label(suc::CONTROLLER_LABEL).is_some())
}

pub async fn upgrade(context: Context<'_>, step: &Upgrade, changes: &[Change]) -> Done {
    let Context { cell, cluster, .. } = context;
    cluster.recorder.catch_up(cluster.api(), &[Source::kind(kinds::DEPLOYMENT)]).await;
    if step.controller.is_some() || !cluster.history().read(has_controller) {
        install_or_default(context, step.controller.as_ref()).await?;
    }
    let targets: Vec<_> = changes.iter().map(|change| change.after.clone()).collect();
    let plans = if step.plans.is_empty() {
        suc::plans(cluster.spec.distro, &targets[0].release, &targets, &cluster.members(), step.drain == Some(true))
    } else {
        objects::load(cell, cluster.environment, &step.plans).await?
    };
    let mut starts = Vec::new();
    for target in &targets {
        // Settings take effect at the restart that the Plan's Job causes.
        cluster.distro.stage_images(target, &cluster.environment.store).await?;
        cluster.configure(target, &cluster.servers()).await?;
        starts.push(cluster.now_on(target).await?);
    }
    let sources = [kinds::PLAN, kinds::NODE, kinds::JOB].map(Source::kind);
    cluster.recorder.catch_up(cluster.api(), &sources).await;
    // If the kind never comes, applying the Plans says so in the words that users know.
    let _ = tokio::time::timeout(
        cluster.history().time_scale.of(CRD_PATIENCE),
        cluster.history().until(|state| state.can_see(kinds::PLAN).then_some(())),
    )
    .await;
    objects::apply(cluster, &plans).await?;
    cluster.recorder.catch_up(cluster.api(), &sources).await;

    let titles: Vec<_> = plans.iter().filter(|object| object["kind"] == "Plan").map(Object::title).collect();
    if titles.is_empty() {
        return Err(Stop::failed("`plans` holds no Plan"));
    }
    cluster.waiter.until(|state| are_complete(state, &titles, &targets)).await?;
    for (target, started) in targets.iter().zip(starts) {
        let is_selected = |state: &State| {
            let plans = titles.iter().filter_map(|title| state.object(kinds::PLAN, title));
            plans.flat_map(|plan| check::plan::selected_nodes(state, plan)).any(|node| node.name() == target.hostname)
        };
        if !cluster.history().read(is_selected) {
            return Err(Stop::failed(format!(
                "{} still runs the old version, since no Plan selects it; leave it out with `nodes`",
                target.name()
            )));
        }
        cluster.enrol(target);
        cluster.settle(target, started).await?;
        cluster.apply_policies(target).await?;
    }
    Ok(())
}

fn are_complete(state: &State, titles: &[String], targets: &[Member]) -> Answer {
    let plans: Option<Vec<_>> = titles.iter().map(|title| state.object(kinds::PLAN, title)).collect();
    let Some(plans) = plans.filter(|_| [kinds::PLAN, kinds::NODE, kinds::JOB].iter().all(|kind| state.can_see(kind)))
    else {
        return Answer::pending("the Plans could not be seen");
    };
    if let Some(idle) = plans.iter().find(|plan| check::plan::selected_nodes(state, plan).is_empty()) {
        return Answer::impossible(format!("the Plan {} selects no node", idle.title()));
    }
    // The agents' Plan waits for the servers' version, so a server left behind must be named here.
    let done = plans.iter().flat_map(|plan| {
        check::plan::selected_nodes(state, plan).into_iter().filter(|node| check::plan::is_marked_done(node, plan))
    });
    for node in done {
        let reported = node.text("/status/nodeInfo/kubeletVersion");
        let is_behind = |target: &&Member| {
            target.hostname == node.name()
                && !check::components::reports("kubelet", reported, target.release.components())
        };
        if let Some(target) = targets.iter().find(is_behind) {
            let seen = format!("its Plan is done with {}, which still runs {reported}", target.name());
            return Answer::pending(seen).waiting_on(vec![Suspect::Node(target.name().into())]);
        }
    }
    let mut unfinished = plans
        .iter()
        .map(|plan| (plan, check::plan::progress(state, plan)))
        .filter(|(_, (progress, _))| *progress != PlanState::Complete);
    match unfinished.next() {
        Some((plan, (_, seen))) => Answer::pending(format!("the Plan {} was not complete: {seen}", plan.title()))
            .waiting_on(vec![Suspect::object(plan)]),
        None => Answer::met(""),
    }
}
