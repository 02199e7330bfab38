//! `upgrade` by system-upgrade-controller's Plans.

use std::time::Duration;

use hopcheck_core::base::object::Object;
use hopcheck_core::check::{self, Answer, PlanState};
use hopcheck_core::history::{Done, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::step::Upgrade;

use super::upgrade::Change;
use super::{Context, controller, load};
use crate::distro::{Member, suc};

/// How long a running controller gets to create its own CRD.
const CRD_PATIENCE: Duration = Duration::from_secs(30);

fn has_controller(state: &State) -> bool {
    state
        .objects(kinds::DEPLOYMENT)
        .any(|deployment| deployment["spec"]["template"].label(suc::CONTROLLER_LABEL).is_some())
}

pub async fn upgrade(context: Context<'_>, step: &Upgrade, changes: &[Change]) -> Done {
    let Context { cell, environment, session, .. } = context;
    let nodes = context.nodes()?;
    let is_installed = session.look(&[Source::kind(kinds::DEPLOYMENT)], has_controller).await;
    if step.controller.is_some() || !is_installed {
        controller::perform(context, step.controller.as_ref()).await?;
    }
    let targets: Vec<_> = changes.iter().map(|change| change.after.clone()).collect();
    let plans = if step.plans.is_empty() {
        let distro = cell.scenario.cluster.distro;
        suc::plans(distro, &targets[0].release, &targets, &nodes.members(), step.drain == Some(true))
    } else {
        load(cell, environment, &step.plans).await?
    };
    let mut starts = Vec::new();
    for Change { before, after } in changes {
        starts.push(nodes.stage_hop(before, after).await?);
    }
    let sources = [kinds::PLAN, kinds::NODE, kinds::JOB].map(Source::kind);
    let is_served = |state: &State| state.can_see(kinds::PLAN);
    if !session.look(&sources, is_served).await {
        // If the kind never comes, applying the Plans says so in the words that users know.
        let served = session.history().until(|state| is_served(state).then_some(()));
        let _ = tokio::time::timeout(session.history().time_scale.of(CRD_PATIENCE), served).await;
    }
    session.apply(&plans).await?;

    let titles: Vec<_> = plans.iter().filter(|object| object["kind"] == "Plan").map(Object::title).collect();
    if titles.is_empty() {
        return Err(Stop::failed("`plans` holds no Plan"));
    }
    session.until(&sources, |state| are_complete(state, &titles, &targets)).await?;
    for (target, started) in targets.iter().zip(starts) {
        let is_selected = |state: &State| {
            let plans = titles.iter().filter_map(|title| state.object(kinds::PLAN, title));
            plans.flat_map(|plan| check::plan::selected_nodes(state, plan)).any(|node| node.name() == target.hostname)
        };
        if !session.history().read(is_selected) {
            return Err(Stop::failed(format!(
                "{} still runs the old version, since no Plan selects it; leave it out with `nodes`",
                target.name()
            )));
        }
        nodes.confirm_hop(target, started).await?;
        nodes.end_hop(target);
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
