//! Applying one object: on the server's side, and with all that `kubectl apply` takes.

use hopcheck_core::base::object::{Object, list};
use serde_json::{Map, Value, json};

use super::{Api, ApiError, MERGE_PATCH, Reply, Resource};

const MANAGER: &str = "hopcheck";

impl Api {
    /// Server-side apply, taking over fields that others own.
    pub async fn apply(&self, resource: &Resource, object: &Value) -> Reply {
        let namespace = Some(object.namespace()).filter(|name| !name.is_empty()).unwrap_or("default");
        let collection = resource.path(Some(namespace));
        let path = resource.object_path(Some(namespace), object.name());
        let mut object = object.clone();
        remove_metadata(&mut object, &["managedFields"]);
        if !resource.namespaced || object.namespace().is_empty() {
            remove_metadata(&mut object, &["namespace"]);
        }
        // An export names the object that it was taken from. For one that exists, that stays a precondition.
        let is_exported = !object.uid().is_empty() || !object.text("/metadata/resourceVersion").is_empty();
        if is_exported && (object.name().is_empty() || self.get_if_there(&path).await?.is_none()) {
            remove_metadata(&mut object, &["uid", "resourceVersion"]);
        }
        if object.name().is_empty() {
            return self.post(&collection, &object).await;
        }
        let applying = format!("{path}?fieldManager={MANAGER}&force=true");
        match self.patch(&applying, "application/apply-patch+yaml", &object).await {
            Err(ApiError::Refused { message: first, .. }) if is_of_server_side_apply_alone(&first) => {
                self.apply_as_a_client(&collection, &path, object).await.map_err(|error| match error {
                    ApiError::Refused { code, message } => {
                        ApiError::Refused { code, message: format!("{message}; before that, {first}") }
                    }
                    unreachable => unreachable,
                })
            }
            reply => reply,
        }
    }

    /// Creates or patches the object as kubectl does, and leaves it as if it had been applied on the server's side.
    async fn apply_as_a_client(&self, collection: &str, path: &str, mut object: Value) -> Reply {
        let options = format!("fieldManager={MANAGER}&fieldValidation=Strict");
        let written = match self.get_if_there(path).await? {
            None => self.post(&format!("{collection}?{options}"), &object).await?,
            Some(live) => {
                null_what_is_gone(&own_fields(&live), &mut object);
                self.patch(&format!("{path}?{options}"), MERGE_PATCH, &object).await?
            }
        };
        // A later apply removes only those fields that are on record as applied.
        let entries = list(&written["metadata"]["managedFields"]);
        let Some(mut own) = entries.iter().rfind(|entry| is_own(entry)).cloned() else { return Ok(written) };
        own["operation"] = "Apply".into();
        own["fieldsV1"] = own_fields(&written);
        let entries: Vec<_> = entries.iter().filter(|entry| !is_own(entry)).chain([&own]).collect();
        self.patch(path, MERGE_PATCH, &json!({"metadata": {"managedFields": entries}})).await
    }

    async fn get_if_there(&self, path: &str) -> Reply<Option<Value>> {
        match self.get(path).await {
            Err(ApiError::Refused { code: 404, .. }) => Ok(None),
            reply => reply.map(Some),
        }
    }
}

/// Whether only server-side apply would refuse the object. No webhook refused it, so a second request heals nothing.
fn is_of_server_side_apply_alone(refusal: &str) -> bool {
    // As with a repeated name in `env`. kubectl too refuses an unknown field.
    let cannot_be_merged =
        refusal.starts_with("failed to create typed") && !refusal.contains("field not declared in schema");
    // Every other request drops the nulls of a custom resource before it is validated.
    let has_null = refusal.contains(r#"Invalid value: "null""#) && refusal.contains("in body must be of type");
    cannot_be_merged || has_null
}

fn remove_metadata(object: &mut Value, keys: &[&str]) {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn is_own(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["subresource"].is_null()
}

/// The tree of the fields that hopcheck has set, in which the field `a` is the key `f:a`.
fn own_fields(object: &Value) -> Value {
    let mut fields = json!({});
    for entry in list(&object["metadata"]["managedFields"]).iter().filter(|entry| is_own(entry)) {
        json_patch::merge(&mut fields, &entry["fieldsV1"]);
    }
    fields
}

/// Makes a merge patch remove the fields that were set before and are not in it. It replaces lists whole anyway.
fn null_what_is_gone(fields: &Value, patch: &mut Value) {
    let Some(patch) = patch.as_object_mut() else { return };
    for (key, inner) in fields.as_object().into_iter().flatten() {
        let Some(name) = key.strip_prefix("f:") else { continue };
        // Others keep their own keys in these maps.
        let gone = if matches!(name, "labels" | "annotations") { Map::new().into() } else { Value::Null };
        null_what_is_gone(inner, patch.entry(name).or_insert(gone));
    }
}
