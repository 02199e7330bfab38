//! Kubernetes manifests from files and folders.

use std::path::Path;

use serde_json::Value;

use super::{Invalid, Problem, Source};

pub fn is_image_archive(name: &str) -> bool {
    [".tar", ".tar.gz", ".tgz", ".tar.zst"].iter().any(|end| name.ends_with(end))
}

/// The objects of a file, or of a folder's files in name order.
pub fn read(path: &Path) -> Result<Vec<Value>, Invalid> {
    let mut objects = Vec::new();
    if path.is_dir() {
        let entries = path.read_dir().map_err(|error| Invalid(format!("cannot read {}: {error}", path.display())))?;
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json"));
        files.sort();
        for file in files {
            objects.extend(parse(&Source::read(&file)?)?);
        }
    } else {
        objects = parse(&Source::read(path)?)?;
    }
    if objects.is_empty() {
        return Err(Problem::new(format!("{} holds no objects", path.display()))
            .fix("add one, or remove the step")
            .into());
    }
    Ok(objects)
}

pub fn parse(source: &Source) -> Result<Vec<Value>, Invalid> {
    let mut objects = Vec::new();
    for document in source.documents()? {
        let is_list = document.get("kind").and_then(|kind| kind.text()).is_some_and(|kind| kind.ends_with("List"));
        for node in document.get("items").filter(|_| is_list).unwrap_or(&document).items() {
            let object = node.as_manifest();
            verify(&object).map_err(|problem| source.explain(problem.or_at(node.span)))?;
            objects.push(object);
        }
    }
    Ok(objects)
}

pub fn verify(object: &Value) -> Result<(), Problem> {
    let metadata = &object["metadata"];
    let name = if metadata["name"].is_null() { &metadata["generateName"] } else { &metadata["name"] };
    for (key, value) in [("apiVersion", &object["apiVersion"]), ("kind", &object["kind"]), ("metadata.name", name)] {
        if value.as_str().is_none_or(str::is_empty) {
            return Err(Problem::new(format!("this object has no `{key}`")).fix("give it as text"));
        }
    }
    Ok(())
}
