//! `controller`: installs system-upgrade-controller.

use anyhow::{Context as _, Result};
use hopcheck_core::base::object::Object;
use hopcheck_core::base::version::{Version, Wanted};
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Source, State, Suspect, kinds};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Controller;
use hopcheck_core::yaml::manifest;
use serde_json::Value;

use super::{Context, load};
use crate::distro::{cis, suc};
use crate::environment::Environment;
use crate::fetch::Artifact;

/// A controller that has crashed this often, and is not up, will not take up a Plan.
const HOPELESS_CRASHES: usize = 3;

/// Installs this controller, or the default one, and waits until it is up.
pub async fn perform(context: Context<'_>, controller: Option<&Controller>) -> Done {
    let mut objects =
        manifests_for(context.cell, context.environment, controller, &context.base_version().await?).await?;
    use_loaded_images(context, &mut objects);
    context.session.apply(&objects).await?;
    let names: Vec<_> = objects.iter().filter(|object| object["kind"] == "Deployment").map(Object::name).collect();
    context
        .session
        .until(&[kinds::DEPLOYMENT, kinds::POD].map(Source::kind), |state| are_rolled_out(state, &names))
        .await
}

/// Keeps the controller's Jobs from pulling an image that their node has, where no registry could give it.
pub fn use_loaded_images(context: Context<'_>, objects: &mut [Value]) {
    let has_build = context.cell.installed_versions().any(|wanted| matches!(wanted.value, Wanted::Image(_)));
    if context.is_isolated() || has_build {
        let policies =
            objects.iter_mut().filter_map(|object| object.pointer_mut("/data/SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY"));
        policies.for_each(|policy| *policy = "IfNotPresent".into());
    }
}

fn are_rolled_out(state: &State, names: &[&str]) -> Answer {
    match state.objects(kinds::DEPLOYMENT).find(|found| names.contains(&found.name()) && !found.is_rolled_out()) {
        Some(deployment) => crash_loop(state).unwrap_or_else(|| {
            Answer::pending("the controller was not up").waiting_on(vec![Suspect::object(deployment)])
        }),
        None => Answer::met(""),
    }
}

/// The pods of the controller itself, and not of its Jobs.
pub fn pods(state: &State) -> impl Iterator<Item = &Value> {
    let is_own = |pod: &&Value| pod.label(suc::CONTROLLER_LABEL).is_some() && pod.label(suc::PLAN_LABEL).is_none();
    state.objects(kinds::POD).filter(is_own).filter(|pod| !pod.is_terminating())
}

/// Says so if the controller dies by itself at each start.
pub fn crash_loop(state: &State) -> Option<Answer> {
    let keeps_crashing = |pod: &Value| {
        let mut runs = pod.containers().filter_map(|container| state.checkups.crashes.of(pod, container));
        !pod.has_condition("Ready") && runs.any(|runs| runs.crashed_after.len() >= HOPELESS_CRASHES)
    };
    let pods: Vec<_> = pods(state).collect();
    let first = pods.first().filter(|_| pods.iter().all(|pod| keeps_crashing(pod)))?;
    Some(Answer::stuck("the controller was in a crash loop").suspecting(vec![Suspect::object(first)]))
}

/// The release files of this controller, or of the default one for a cluster that began on `kubernetes`.
pub fn assets(controller: Option<&Controller>, kubernetes: &Version) -> Result<Vec<Artifact>> {
    let version = match controller.map(|controller| &controller.version) {
        Some(None) => return Ok(Vec::new()),
        Some(Some(version)) => version.as_str(),
        None => suc::default_version(kubernetes),
    };
    let with_crd = controller.is_none_or(|controller| controller.crd);
    Ok(suc::manifests(&version.parse().map_err(anyhow::Error::msg)?, with_crd))
}

/// Reads the objects of this controller, or of the default one.
pub async fn manifests(cell: &Cell, environment: &Environment, controller: Option<&Controller>) -> Result<Vec<Value>> {
    let wanted =
        cell.scenario.cluster.version.as_ref().context("only a running cluster tells which controller fits")?;
    manifests_for(cell, environment, controller, &environment.release(cell, wanted).await?.version).await
}

/// As `manifests`, for a cluster on this version.
async fn manifests_for(
    cell: &Cell,
    environment: &Environment,
    controller: Option<&Controller>,
    kubernetes: &Version,
) -> Result<Vec<Value>> {
    if let Some(own) = controller.filter(|controller| controller.version.is_none()) {
        return load(cell, environment, &own.manifests).await;
    }
    let mut objects = Vec::new();
    for asset in assets(controller, kubernetes)? {
        objects.extend(manifest::read(&environment.store.fetch(&asset).await?)?);
    }
    // v0.13.4 lists its Role before its Namespace. `apply` shows that bug; this step is for getting past it.
    objects.sort_by_key(|object| object["kind"] != "Namespace");
    if cis::uses_psp(kubernetes) {
        objects.iter_mut().for_each(remove_seccomp_profiles);
    }
    Ok(objects)
}

/// Releases from v0.12.0 ask for a seccomp profile, which the PodSecurityPolicies of RKE2 refuse.
fn remove_seccomp_profiles(object: &mut Value) {
    let containers = object.pointer_mut("/spec/template/spec/containers").and_then(Value::as_array_mut);
    let contexts = containers.into_iter().flatten().filter_map(|container| container.get_mut("securityContext"));
    for context in contexts.filter_map(Value::as_object_mut) {
        context.remove("seccompProfile");
    }
}
