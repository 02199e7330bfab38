//! `upgrade` by system-upgrade-controller's Plans.

pub(super) mod external;

use std::time::Duration;

use hopcheck_core::base::object::Object;
use hopcheck_core::check::{self, Answer, Outcome, PlanState};
use hopcheck_core::history::{Done, Lines, Position, Source, State, Stop, Suspect, kinds};
use hopcheck_core::scenario::step::Upgrade;

use serde_json::Value;

use super::upgrade::Change;
use super::{Context, controller, load};
use crate::cluster::Session;
use crate::distro::suc::Planned;
use crate::distro::{Release, suc};

/// How long a running controller gets to create its own CRD.
const CRD_PATIENCE: Duration = Duration::from_secs(30);
/// A controller that is refused this long after a Plan was applied lacks a permission for good.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(20);
const PLAN_CRD: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/plans.upgrade.cattle.io";

/// The Deployment of a controller. The scenario's own comes before the one that Rancher installs.
fn find_controller(state: &State) -> Option<Value> {
    let all = state.objects(kinds::DEPLOYMENT).filter(|found| suc::is_controller(found));
    all.min_by_key(|deployment| (deployment.namespace() == "cattle-system", deployment.title())).cloned()
}

pub async fn upgrade(context: Context<'_>, step: &Upgrade, changes: &[Change]) -> Done {
    let nodes = context.nodes()?;
    install_controller(context, step).await?;
    let targets: Vec<_> = changes.iter().map(|change| change.after.clone()).collect();
    let mut starts = Vec::new();
    for Change { before, after } in changes {
        starts.push(nodes.stage_hop(before, after).await?);
    }
    let crashing = |state: &State| {
        targets.iter().zip(&starts).find_map(|(target, staged)| nodes.crash_loop(state, target, *staged))
    };
    let (planned, cluster) = (Planned::of(&targets), Planned::of(&nodes.members()));
    let titles = apply_plans(context, step, &targets[0].release, &planned, &cluster, crashing).await?;
    for ((target, planned), started) in targets.iter().zip(&planned).zip(starts) {
        require_selected(context.session, &titles, planned)?;
        nodes.confirm_hop(target, started).await?;
        nodes.end_hop(target);
    }
    Ok(())
}

/// Installs the step's controller, or the default one if the cluster has none.
async fn install_controller(context: Context<'_>, step: &Upgrade) -> Done {
    let found = context.session.look(&[Source::kind(kinds::DEPLOYMENT)], find_controller).await;
    if step.controller.is_some() || found.is_none() {
        controller::perform(context, step.controller.as_ref()).await?;
    }
    Ok(())
}

/// Applies the Plans, and returns their titles once they are complete. `crashing` tells of a node that is hopeless.
async fn apply_plans(
    context: Context<'_>,
    step: &Upgrade,
    to: &Release,
    targets: &[Planned],
    cluster: &[Planned],
    crashing: impl Fn(&State) -> Option<Answer>,
) -> Done<Vec<String>> {
    let Context { cell, environment, session, .. } = context;
    let sources = [kinds::PLAN, kinds::NODE, kinds::JOB].map(Source::kind);
    let is_served = |state: &State| state.can_see(kinds::PLAN);
    if !session.look(&sources, is_served).await {
        session.waiter.doing("the cluster did not know the kind Plan");
        // If the kind never comes, applying the Plans says so in the words that users know.
        let served = session.history().until(|state| is_served(state).then_some(()));
        let _ = tokio::time::timeout(session.history().time_scale.of(CRD_PATIENCE), served).await;
    }
    let waves = if step.plans.is_empty() {
        generated_plans(context, step, to, targets, cluster).await?
    } else {
        vec![load(cell, environment, &step.plans).await?]
    };

    let mut titles = Vec::new();
    for wave in waves {
        session.apply(&wave).await?;
        titles.extend(wave.iter().filter(|object| object["kind"] == "Plan").map(Object::title));
        if titles.is_empty() {
            return Err(Stop::failed("`plans` holds no Plan"));
        }
        let mut idleness = Idleness::new(session.history().time_scale.of(REFUSAL_PATIENCE));
        let judge = |state: &State| {
            let answer = are_complete(state, &titles, targets, to);
            if answer.outcome != Outcome::Pending {
                return answer;
            }
            crashing(state).or_else(|| idleness.judge(state, &titles)).unwrap_or(answer)
        };
        session.until(&sources, judge).await?;
    }
    Ok(titles)
}

fn require_selected(session: &Session<'_>, titles: &[String], target: &Planned) -> Done {
    let is_selected = |state: &State| {
        let plans = titles.iter().filter_map(|title| state.object(kinds::PLAN, title));
        plans.flat_map(|plan| check::plan::selected_nodes(state, plan)).any(|node| node.name() == target.hostname)
    };
    if session.history().read(is_selected) {
        return Ok(());
    }
    let name = &target.name;
    Err(Stop::failed(format!("{name} still runs the old version, since no Plan selects it; leave it out with `nodes`")))
}

/// The Plans for this hop, made to fit the controller that the cluster has.
async fn generated_plans(
    context: Context<'_>,
    step: &Upgrade,
    to: &Release,
    targets: &[Planned],
    cluster: &[Planned],
) -> Done<Vec<Vec<Value>>> {
    let session = context.session;
    let deployment = session.look(&[Source::kind(kinds::DEPLOYMENT)], find_controller).await;
    let deployment = deployment.ok_or_else(|| Stop::failed("the controller's manifests hold no Deployment of it"))?;
    // Without the CRD, applying the Plans says what is wrong.
    let crd = session.api().get(PLAN_CRD).await.unwrap_or_default();
    let fields = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    let controller = suc::Controller {
        namespace: deployment.namespace().to_owned(),
        account: deployment.text("/spec/template/spec/serviceAccountName").to_owned(),
        has_job_deadlines: fields.get("jobActiveDeadlineSecs").is_some(),
    };
    let hop = suc::Hop {
        distro: context.cell.scenario.cluster.distro,
        to,
        targets,
        cluster,
        drain: step.drain == Some(true),
        controller: &controller,
    };
    Ok(hop.plans())
}

/// Follows a controller that has made no Job for the Plans.
struct Idleness {
    patience: f64,
    /// When the Plans were applied.
    since: Option<(Position, f64)>,
}

impl Idleness {
    fn new(patience: Duration) -> Self {
        Self { patience: patience.as_secs_f64(), since: None }
    }

    /// Says so if the controller cannot work. One that has made a Job is left alone, since a hop disturbs it.
    fn judge(&mut self, state: &State, titles: &[String]) -> Option<Answer> {
        let (position, applied_at) = *self.since.get_or_insert((state.position, state.now));
        let plans: Vec<_> = titles.iter().filter_map(|title| state.object(kinds::PLAN, title)).collect();
        let is_for_a_plan = |job: &Value| plans.iter().any(|plan| job.label(suc::PLAN_LABEL) == Some(plan.name()));
        if state.ever(kinds::JOB).any(|job| is_for_a_plan(&job.object)) || state.now - applied_at < self.patience {
            return None;
        }
        let is_its_log = |lines: &Lines| controller::pods(state).any(|pod| lines.source.is_of(pod));
        let is_refused = state.lines_of(position, is_its_log).any(|line| line.contains("is forbidden: User"));
        let suspects = plans.iter().map(|plan| Suspect::object(plan)).collect();
        let refused =
            Answer::stuck("the controller took up no Plan, and the API kept refusing it").suspecting(suspects);
        controller::crash_loop(state).or(is_refused.then_some(refused))
    }
}

fn are_complete(state: &State, titles: &[String], targets: &[Planned], to: &Release) -> Answer {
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
        let is_behind = |target: &&Planned| {
            target.hostname == node.name() && !check::components::reports("kubelet", reported, to.components())
        };
        if let Some(target) = targets.iter().find(is_behind) {
            let seen = format!("its Plan is done with {}, which still runs {reported}", target.name);
            // A node that is Ready has only restarted, as the Plan made it. Nothing on it explains the old version.
            let suspect = (!node.has_condition("Ready")).then(|| Suspect::Node(target.name.clone()));
            return Answer::pending(seen).waiting_on(suspect.into_iter().collect());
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
