//! `controller`: installs system-upgrade-controller.

use anyhow::Result;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Source, State, Suspect, kinds};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Controller;
use hopcheck_core::yaml::manifest;
use serde_json::Value;

use super::{Context, load};
use crate::distro::suc;
use crate::environment::Environment;

/// Installs this controller, or the default one, and waits until it is up.
pub async fn perform(context: Context<'_>, controller: Option<&Controller>) -> Done {
    let mut objects = manifests(context.cell, context.environment, controller).await?;
    if context.is_isolated() {
        let policies =
            objects.iter_mut().filter_map(|object| object.pointer_mut("/data/SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY"));
        policies.for_each(|policy| *policy = "IfNotPresent".into());
    }
    context.session.apply(&objects).await?;
    let names: Vec<_> = objects.iter().filter(|object| object["kind"] == "Deployment").map(Object::name).collect();
    context.session.until(&[Source::kind(kinds::DEPLOYMENT)], |state| are_rolled_out(state, &names)).await
}

fn are_rolled_out(state: &State, names: &[&str]) -> Answer {
    match state.objects(kinds::DEPLOYMENT).find(|found| names.contains(&found.name()) && !found.is_rolled_out()) {
        Some(deployment) => Answer::pending("the controller was not up").waiting_on(vec![Suspect::object(deployment)]),
        None => Answer::met(""),
    }
}

/// Reads the objects of this controller, or of the default one.
pub async fn manifests(cell: &Cell, environment: &Environment, controller: Option<&Controller>) -> Result<Vec<Value>> {
    let version = match controller.map(|controller| (controller, &controller.version)) {
        Some((controller, None)) => return load(cell, environment, &controller.manifests).await,
        Some((_, Some(version))) => version.as_str(),
        None => suc::DEFAULT_VERSION,
    };
    let version = version.parse().map_err(anyhow::Error::msg)?;
    let with_crd = controller.is_none_or(|controller| controller.crd);
    let mut objects = Vec::new();
    for asset in suc::manifests(&version, with_crd) {
        objects.extend(manifest::read(&environment.store.fetch(&asset).await?)?);
    }
    // v0.13.4 lists its Role before its Namespace. `apply` shows that bug; this step is for getting past it.
    objects.sort_by_key(|object| object["kind"] != "Namespace");
    Ok(objects)
}
