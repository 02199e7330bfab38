//! Applying objects, and finding those that a step means.

use std::collections::hash_map::{Entry, HashMap};

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::{clipped, escaped};
use hopcheck_core::history::{Done, KindName, Record, Stop};
use hopcheck_core::values::Selector;
use serde_json::Value;

use super::Session;
use crate::api::Resource;

impl Session<'_> {
    /// Applies the objects as kubectl does: in one pass, in order, going on after errors, with kinds looked up first.
    /// Sorting or retrying would heal real bugs.
    pub async fn apply(&self, objects: &[Value]) -> Done {
        let api = self.api();
        self.waiter.doing("the API had not answered");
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
                Some(resource) => api.apply(resource, object).await.map_err(|error| error.to_string()),
                None => Err(kind.not_served()),
            };
            // The API's answer has the namespace and the name, which a manifest may leave out.
            applied.iter().for_each(|stored| self.note_change("applied", &kind.kind, stored));
            errors.extend(applied.err().map(|why| format!("{} {}: {}", kind.kind, object.title(), shortened(&why))));
        }
        if errors.is_empty() { Ok(()) } else { Err(Stop::failed(errors.join("\n"))) }
    }

    /// Records, for the step's evidence, that the API has taken a change of this object.
    pub fn note_change(&self, done: &str, kind: &str, object: &Value) {
        self.history().record(Record::Changed(format!("{done} {kind} {}", object.title())));
    }

    /// Finds the objects that a step names or selects. There must be some.
    pub async fn find(
        &self,
        kind: &KindName,
        name: Option<&str>,
        selector: Option<&Selector>,
        namespace: Option<&str>,
    ) -> Done<(Resource, Vec<Value>)> {
        self.waiter.doing("the API had not answered");
        let resource = self.api().resolve(kind).await?.ok_or_else(|| Stop::failed(kind.not_served()))?;
        let namespace = namespace.unwrap_or("default");
        let (filter, which) = match (name, selector) {
            (Some(name), _) => (format!("fieldSelector=metadata.name%3D{}", escaped(name)), name),
            (_, Some(selector)) => (format!("labelSelector={}", escaped(&selector.written)), selector.written.as_str()),
            (None, None) => return Err(Stop::broken("the step has neither a name nor a selector")),
        };
        let path = resource.path(Some(namespace).filter(|name| *name != "*"));
        let listed = self.api().get(&format!("{path}?{filter}")).await?;
        let found: Vec<_> = list(&listed["items"])
            .iter()
            .filter(|object| name.is_some() || !object.is_terminating())
            .cloned()
            .collect();
        if found.is_empty() {
            let place = if resource.namespaced { format!(" in the namespace {namespace}") } else { String::new() };
            return Err(Stop::failed(format!("no {} matches {which}{place}", resource.kind)));
        }
        Ok((resource, found))
    }
}

/// The API may quote a whole schema in a refusal, between what it refuses and why.
fn shortened(refusal: &str) -> String {
    const HALF: usize = 500;
    match refusal.char_indices().nth_back(HALF).filter(|(start, _)| *start > HALF) {
        Some((start, _)) => format!("{} {}", clipped(&refusal[..start], HALF), &refusal[start..]),
        None => refusal.to_owned(),
    }
}
