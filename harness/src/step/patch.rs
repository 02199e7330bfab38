//! `patch`: changes the objects that a step names or selects.

use hopcheck_core::history::{Done, KindName};
use hopcheck_core::scenario::step::Patch;

use crate::api::MERGE_PATCH;
use crate::cluster::Session;

pub async fn perform(session: &Session<'_>, step: &Patch) -> Done {
    let kind = KindName::new(&step.kind, step.api_version.as_deref());
    let (resource, objects) =
        session.find(&kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    let patches = [
        (MERGE_PATCH, &step.merge),
        ("application/strategic-merge-patch+json", &step.strategic),
        ("application/json-patch+json", &step.json),
    ];
    for object in &objects {
        for (content_type, patch) in patches {
            if let Some(patch) = patch {
                session.api().patch(&resource.path_of(object), content_type, &patch.0).await?;
            }
        }
    }
    Ok(())
}
