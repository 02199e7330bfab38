//! `delete`: deletes the objects that a step names or selects, and waits until they are gone.

use hopcheck_core::base::object::Object;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, KindName, Suspect};
use hopcheck_core::scenario::step::Delete;
use serde_json::Value;

use crate::api::ApiError;
use crate::cluster::{POLL, Session};

pub async fn perform(session: &Session<'_>, step: &Delete) -> Done {
    let kind = KindName::new(&step.kind, step.api_version.as_deref());
    let (resource, objects) =
        session.find(&kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    for object in &objects {
        unless_gone(session.api().delete(&resource.path_of(object)).await)?;
    }
    for object in objects.iter().filter(|_| step.wait) {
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
    }
    Ok(())
}

fn unless_gone(reply: Result<Value, ApiError>) -> Result<Option<Value>, ApiError> {
    match reply {
        Err(ApiError::Refused { code: 404, .. }) => Ok(None),
        reply => reply.map(Some),
    }
}
