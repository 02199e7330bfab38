//! `patch`: changes the objects that a step names or selects, or a subresource of each.

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Done, KindName, Stop};
use hopcheck_core::scenario::step::Patch;
use serde_json::Value;

use crate::api::MERGE_PATCH;
use crate::cluster::Session;

const JSON_PATCH: &str = "application/json-patch+json";

pub async fn perform(session: &Session<'_>, step: &Patch) -> Done {
    let api = session.api();
    let kind = KindName::new(&step.kind, step.api_version.as_deref());
    let (resource, objects) =
        session.find(&kind, step.name.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    let patches = [
        (MERGE_PATCH, &step.merge),
        ("application/strategic-merge-patch+json", &step.strategic),
        (JSON_PATCH, &step.json),
    ];
    let given = patches.into_iter().find_map(|(content_type, patch)| Some((content_type, &patch.as_ref()?.0)));
    let (content_type, patch) = given.ok_or_else(|| Stop::broken("the step has no patch"))?;

    let Some(subresource) = step.subresource.as_deref() else {
        if patch.get("status").is_some() && api.has_subresource(&resource, "status").await? {
            let kind = &resource.kind;
            session
                .history()
                .warn(format!("a patch of the status of a {kind} needs `subresource: status`, or it is ignored"));
        }
        for object in &objects {
            api.patch(&resource.path_of(object), content_type, patch).await?;
            session.note_change("patched", &resource.kind, object);
        }
        return Ok(());
    };
    if !api.has_subresource(&resource, subresource).await? {
        return Err(Stop::failed(format!("the kind {} has no subresource {subresource}", resource.kind)));
    }
    for object in &objects {
        let path = format!("{}/{subresource}", resource.path_of(object));
        let before = api.get(&path).await?;
        let after = api.patch(&path, content_type, patch).await?;
        let wanted = if content_type == JSON_PATCH { patched(&before, patch) } else { patch.clone() };
        // A subresource drops what is not its own without a word, as `status` does with `spec`.
        if let Some(field) = ignored_field(&wanted, &before, &after).or_else(|| ignored_removal(patch, &before, &after))
        {
            let (kind, title, field) = (&resource.kind, object.title(), field.trim_start_matches('.'));
            return Err(Stop::failed(format!("the {subresource} of {kind} {title} ignored the change of {field}")));
        }
        session.note_change(&format!("patched the {subresource} of"), &resource.kind, object);
    }
    Ok(())
}

/// The object as a JSON Patch leaves it. If that does not fit, the object has changed meanwhile, and nothing is known.
fn patched(object: &Value, operations: &Value) -> Value {
    let mut object = object.clone();
    let operations: Vec<json_patch::PatchOperation> = serde_json::from_value(operations.clone()).unwrap_or_default();
    let _ = json_patch::patch(&mut object, &operations);
    object
}

/// The path of a field or an item that a JSON Patch removes, if what holds it has not changed.
fn ignored_removal(operations: &Value, before: &Value, after: &Value) -> Option<String> {
    let mut removed = list(operations).iter().filter_map(|operation| match operation.text("/op") {
        "remove" => Some(operation.text("/path")),
        "move" => Some(operation.text("/from")),
        _ => None,
    });
    let is_untouched = |path: &&str| {
        let (holder, _) = path.rsplit_once('/').unwrap_or_default();
        before.pointer(path) == after.pointer(path) && before.pointer(holder) == after.pointer(holder)
    };
    removed.find(is_untouched).filter(|_| patched(before, operations) != *before).map(|path| path.replace('/', "."))
}

/// The path of a field that is not as `wanted` and has not changed. One that changed may just be spelled otherwise.
fn ignored_field(wanted: &Value, before: &Value, after: &Value) -> Option<String> {
    let holds = match wanted {
        Value::Object(fields) => {
            // The keys that start with `$` are the directives of a strategic patch.
            return fields
                .iter()
                .filter(|(key, _)| !key.starts_with('$'))
                .find_map(|(key, field)| Some(format!(".{key}{}", ignored_field(field, &before[key], &after[key])?)));
        }
        // A strategic patch lists only the items that it changes.
        Value::Array(items) if !items.is_empty() => {
            items.iter().all(|item| list(after).iter().any(|found| ignored_field(item, found, found).is_none()))
        }
        // The API leaves out empty values.
        Value::Array(_) => list(after).is_empty(),
        _ => wanted == after || (after.is_null() && (*wanted == 0 || *wanted == false || *wanted == "")),
    };
    (!holds && before == after).then(String::new)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_that_stayed_as_it_was_is_found_beside_one_that_changed() {
        let before = json!({"spec": {"paused": true, "replicas": 1}, "status": {"phase": "a"}});
        let after = json!({"spec": {"paused": true, "replicas": 1}, "status": {"phase": "b"}});
        let ignored = |wanted| ignored_field(&wanted, &before, &after);
        assert_eq!(ignored(json!({"status": {"phase": "b"}, "spec": {"replicas": 2}})).unwrap(), ".spec.replicas");
        assert_eq!(ignored(json!({"spec": {"paused": null}})).unwrap(), ".spec.paused");
        assert_eq!(ignored(json!({"status": {"typo": [{"a": 1}]}})).unwrap(), ".status.typo");
        let operations = json!([{"op": "replace", "path": "/spec/replicas", "value": 0}]);
        assert_eq!(ignored(patched(&before, &operations)).unwrap(), ".spec.replicas");
        let remove = |path: &str| ignored_removal(&json!([{"op": "remove", "path": path}]), &before, &after);
        assert_eq!((remove("/spec/paused"), remove("/status/phase")), (Some(".spec.paused".into()), None));
    }

    #[test]
    fn what_already_held_or_is_spelled_otherwise_was_not_ignored() {
        let before = json!({"cpu": "1", "conditions": [{"type": "A", "status": "True"}, {"type": "B"}]});
        let after = json!({"cpu": "500m", "conditions": before["conditions"]});
        let wanted = json!({"cpu": "0.5", "conditions": [{"type": "A"}], "replicas": 0, "gone": null, "$patch": "x"});
        assert_eq!(ignored_field(&wanted, &before, &after), None);
    }
}
