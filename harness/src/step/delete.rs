//! `delete`: deletes the objects that a step names, selects or has manifests of, and waits until they are gone.

use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Failure, KindName, Stop, Suspect};
use hopcheck_core::scenario::step::Delete;
use serde_json::Value;

use super::{Context, apply};
use crate::api::{ApiError, Resource};
use crate::cluster::{POLL, Session};

pub async fn perform(context: Context<'_>, step: &Delete) -> Done {
    let session = context.session;
    // All are found before any is deleted, since a Namespace or a CRD takes the others with it.
    let mut targets = Vec::new();
    let mut failures = Vec::new();
    if let Some(kind) = &step.kind {
        let kind = KindName::new(kind, step.api_version.as_deref());
        targets
            .push(session.find(&kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?);
    }
    for manifest in apply::objects_of(context, &step.manifests).await? {
        match find_object_of(session, &manifest).await {
            Ok(found) => targets.push(found),
            Err(Stop::Failed(failure)) => failures.push(failure),
            Err(stop) => return Err(stop),
        }
    }
    let targets =
        || targets.iter().flat_map(|(resource, objects)| objects.iter().map(move |object| (resource, object)));
    for (resource, object) in targets() {
        match unless_gone(session.api().delete_with(&resource.path_of(object), step.cascade).await) {
            // As kubectl does, it goes on with the other manifests.
            Err(error) if step.kind.is_none() => {
                failures.push(Failure::new(format!("{} {}: {error}", resource.kind, object.title())));
            }
            reply => reply?.iter().for_each(|_| session.note_change("deleted", &resource.kind, object)),
        }
    }
    if let Some(failure) = failures.into_iter().reduce(Failure::and) {
        return Err(Stop::Failed(failure));
    }
    for (resource, object) in targets().filter(|_| step.wait) {
        await_gone(session, resource, object).await?;
    }
    Ok(())
}

async fn find_object_of(session: &Session<'_>, manifest: &Value) -> Done<(Resource, Vec<Value>)> {
    let kind = KindName::of(manifest);
    if manifest.name().is_empty() {
        return Err(Stop::broken(format!(
            "a {} with only a `generateName` cannot be found; use a selector",
            kind.kind
        )));
    }
    let namespace = Some(manifest.namespace()).filter(|namespace| !namespace.is_empty());
    session.find(&kind, Some(manifest.name()), None, namespace).await
}

async fn await_gone(session: &Session<'_>, resource: &Resource, object: &Value) -> Done {
    let path = resource.path_of(object);
    while let Some(left) = unless_gone(session.api().get(&path).await)?
        && left.uid() == object.uid()
    {
        let finalizers = left["metadata"].get("finalizers");
        let finalizers = finalizers.map_or(String::new(), |names| format!(", with the finalizers {names}"));
        let seen = format!("{} {} was still there{finalizers}", resource.kind, object.title());
        session.waiter.note(Answer::pending(seen).suspecting(vec![Suspect::object(&left)]));
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

fn unless_gone(reply: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match reply {
        Err(ApiError::Refused { code: 404, .. }) => Ok(None),
        reply => reply.map(Some),
    }
}
