//! `apply`, `patch` and `delete`.

use std::collections::hash_map::{Entry, HashMap};

use anyhow::Result;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::escaped;
use hopcheck_core::history::{Done, KindName, Stop};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Delete, Patch};
use hopcheck_core::values::{Document, Selector};
use hopcheck_core::yaml::{Spanned, manifest};
use serde_json::Value;

use crate::api::{ApiError, MERGE_PATCH, Resource};
use crate::cluster::Cluster;
use crate::environment::Environment;
use crate::fetch::Artifact;

/// The objects of these documents, in order.
pub async fn load(cell: &Cell, environment: &Environment, documents: &[Spanned<Document>]) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for document in documents {
        match &document.value {
            Document::Inline(object) => objects.push(object.clone()),
            Document::Path(path) => objects.extend(manifest::read(&cell.beside(path, document.span))?),
            Document::Url(url) => objects.extend(manifest::read(&environment.store.fetch(&Artifact::web(url)).await?)?),
        }
    }
    objects.iter().for_each(|object| environment.redactor.learn_from(object));
    Ok(objects)
}

/// One pass in order, going on after errors, with kinds looked up beforehand, all as kubectl does.
/// Sorting or retrying would heal real bugs.
pub async fn apply(cluster: &Cluster<'_>, objects: &[Value]) -> Done {
    let api = cluster.api();
    cluster.waiter.doing("the API had not answered");
    let mut resources = HashMap::new();
    for kind in objects.iter().map(KindName::of) {
        if let Entry::Vacant(unknown) = resources.entry(kind.key()) {
            unknown.insert(api.resolve(&kind).await?);
        }
    }
    let mut errors = Vec::new();
    for object in objects {
        let kind = KindName::of(object);
        let applied = match &resources[&kind.key()] {
            Some(resource) => api.apply(resource, object).await.map(drop).map_err(|error| error.to_string()),
            None => Err(kind.not_served()),
        };
        errors.extend(applied.err().map(|why| format!("{} {}: {why}", kind.kind, object.title())));
    }
    if errors.is_empty() { Ok(()) } else { Err(Stop::failed(errors.join("\n"))) }
}

/// The objects that a step names or selects. There must be some.
pub async fn find(
    cluster: &Cluster<'_>,
    kind: &KindName,
    name: Option<&str>,
    selector: Option<&Selector>,
    namespace: Option<&str>,
) -> Done<(Resource, Vec<Value>)> {
    cluster.waiter.doing("the API had not answered");
    let resource = cluster.api().resolve(kind).await?.ok_or_else(|| Stop::failed(kind.not_served()))?;
    let namespace = namespace.unwrap_or("default");
    let (filter, which) = match (name, selector) {
        (Some(name), _) => (format!("fieldSelector=metadata.name%3D{}", escaped(name)), name),
        (_, Some(selector)) => (format!("labelSelector={}", escaped(&selector.written)), selector.written.as_str()),
        _ => unreachable!("validation asks for one of them"),
    };
    let listed =
        cluster.api().get(&format!("{}?{filter}", resource.path(Some(namespace).filter(|name| *name != "*")))).await?;
    let found: Vec<_> =
        list(&listed["items"]).iter().filter(|object| name.is_some() || !object.is_terminating()).cloned().collect();
    if found.is_empty() {
        let place = if resource.namespaced { format!(" in the namespace {namespace}") } else { String::new() };
        return Err(Stop::failed(format!("no {} matches {which}{place}", resource.kind)));
    }
    Ok((resource, found))
}

pub async fn patch(cluster: &Cluster<'_>, step: &Patch) -> Done {
    let kind = KindName::new(&step.kind, step.api_version.as_deref());
    let (resource, objects) =
        find(cluster, &kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    let patches = [
        (MERGE_PATCH, &step.merge),
        ("application/strategic-merge-patch+json", &step.strategic),
        ("application/json-patch+json", &step.json),
    ];
    for object in &objects {
        for (content_type, patch) in patches {
            if let Some(patch) = patch {
                cluster.api().patch(&resource.path_of(object), content_type, &patch.0).await?;
            }
        }
    }
    Ok(())
}

pub async fn delete(cluster: &Cluster<'_>, step: &Delete) -> Done {
    let kind = KindName::new(&step.kind, step.api_version.as_deref());
    let (resource, objects) =
        find(cluster, &kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    let unless_gone = |reply| match reply {
        Err(ApiError::Refused { code: 404, .. }) => Ok(None),
        reply => reply.map(Some),
    };
    for object in &objects {
        unless_gone(cluster.api().delete(&resource.path_of(object)).await)?;
    }
    for object in objects.iter().filter(|_| step.wait) {
        while let Some(left) = unless_gone(cluster.api().get(&resource.path_of(object)).await)?
            .filter(|left: &Value| left.uid() == object.uid())
        {
            let finalizers = left["metadata"]
                .get("finalizers")
                .map_or(String::new(), |names| format!(", with the finalizers {names}"));
            cluster.waiter.doing(format!("{} {} was still there{finalizers}", resource.kind, object.title()));
            tokio::time::sleep(crate::cluster::POLL).await;
        }
    }
    Ok(())
}
