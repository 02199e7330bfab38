//! What a history keeps of an object.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::base::object::Object;
use crate::yaml::{Source, manifest};

/// Leaves out the API's and kubectl's own bookkeeping, and unpacks what checks read of a Helm release.
pub fn trim(object: &mut Value) {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.shift_remove("managedFields");
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        }
    }
    if object["kind"] == "Secret"
        && let Some(summary) = helm_summary(object)
    {
        object["helm"] = summary;
    }
}

/// What is worth keeping of a Helm release's Secret. Its values and manifests are not.
fn helm_summary(secret: &Value) -> Option<Value> {
    let packed = BASE64.decode(BASE64.decode(secret.text("/data/release")).ok()?).ok()?;
    let mut text = Vec::new();
    flate2::read::GzDecoder::new(packed.as_slice()).take(64 << 20).read_to_end(&mut text).ok()?;
    let release: Value = serde_json::from_slice(&text).ok()?;
    let chart = &release["chart"]["metadata"];
    Some(json!({
        "chart": chart["name"],
        "version": chart["version"],
        "description": release["info"]["description"],
        "objects": objects_in(release.text("/manifest")),
    }))
}

/// Each object of a manifest as its kind and title, by which a later revision shows what Helm has deleted.
fn objects_in(manifest: &str) -> Option<Vec<String>> {
    let documents = manifest::documents(&Source::new("manifest", manifest), &mut Vec::new()).ok()?;
    let objects = documents.iter().filter(|object| !object.name().is_empty());
    Some(objects.map(|object| format!("{} {}", object.text("/kind"), object.title())).collect())
}
