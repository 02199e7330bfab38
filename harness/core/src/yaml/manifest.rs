//! Kubernetes manifests and Helm's values, from files and folders, as kubectl and Helm read them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Invalid, Node, Problem, Source, Span, kubectl, parse, syntax};
use crate::base::object::{Object, list};

const MOST_WARNINGS_OF_A_FILE: usize = 10;

pub fn is_image_archive(name: &str) -> bool {
    [".tar", ".tar.gz", ".tgz", ".tar.zst"].iter().any(|end| name.ends_with(end))
}

/// The objects of a file, or of a folder's files in name order.
pub fn read(path: &Path) -> Result<Vec<Value>, Invalid> {
    read_with_warnings(path, &mut Vec::new())
}

/// As `read`. It adds a warning for each thing that was typed and is lost, such as the first of two equal keys.
pub fn read_with_warnings(path: &Path, warnings: &mut Vec<String>) -> Result<Vec<Value>, Invalid> {
    let mut objects = Vec::new();
    for file in if path.is_dir() { files_in(path)? } else { vec![path.to_owned()] } {
        let (source, is_whole) = Source::read_lossy(&file)?;
        if !is_whole {
            let start = source.text.chars().take_while(|letter| *letter != char::REPLACEMENT_CHARACTER).count();
            let problem = Problem::at(Span { start, end: start }, "this is not UTF-8, and is read as U+FFFD");
            warnings.push(source.mention(problem.fix("save the file as UTF-8")));
        }
        objects.extend(objects_of(&source, warnings)?);
    }
    if objects.is_empty() {
        return Err(Problem::new(format!("{} holds no objects", path.display()))
            .fix("add one, or remove the step")
            .into());
    }
    Ok(objects)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Invalid> {
    let entries = folder.read_dir().map_err(|error| Invalid(format!("cannot read {}: {error}", folder.display())))?;
    // macOS leaves `._a.yaml` beside `a.yaml` on a foreign disk, and Emacs leaves `.#a.yaml` while it is edited.
    let is_litter = |name: &[u8]| name.starts_with(b"._") || name.starts_with(b".#");
    let entries = entries.flatten().filter(|entry| !is_litter(entry.file_name().as_encoded_bytes()));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| !path.is_dir()).collect();
    files.retain(|file| file.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json"));
    files.sort();
    Ok(files)
}

/// The objects of a text.
pub fn parse(source: &Source) -> Result<Vec<Value>, Invalid> {
    objects_of(source, &mut Vec::new())
}

/// Each document of a text that need hold no objects, such as Helm's values.
pub fn documents(source: &Source, warnings: &mut Vec<String>) -> Result<Vec<Value>, Invalid> {
    let (documents, doubts) = parse::manifests(&source.text).map_err(|problem| source.explain(problem))?;
    warnings.extend(mentions(source, doubts));
    Ok(documents.iter().map(|document| document.to_json(kubectl::value)).collect())
}

/// As `documents`, with each number as it was typed, which is how a secret is known. None if the text is not valid.
pub fn documents_as_typed(source: &Source) -> Vec<Value> {
    parse::manifests(&source.text).unwrap_or_default().0.iter().map(Node::as_typed).collect()
}

fn objects_of(source: &Source, warnings: &mut Vec<String>) -> Result<Vec<Value>, Invalid> {
    let (documents, mut doubts) = parse::manifests(&source.text).map_err(|problem| source.explain(problem))?;
    let mut objects = Vec::new();
    for node in documents.iter().flat_map(Node::items) {
        let document = node.to_json(kubectl::value);
        let items =
            items_of(&document).filter(|items| is_list(&document) || items.iter().all(|item| verify(item).is_ok()));
        let (found, nodes) = match (items, node.get("items")) {
            (Some(items), Some(nodes)) => {
                if !is_list(&document) {
                    let problem = "an object with `items` is only a list of those, as it is to kubectl";
                    doubts.push(Problem::at(nodes.span, problem).fix("check the indentation of `items`"));
                }
                (items, nodes.items())
            }
            _ => (vec![document], std::slice::from_ref(node)),
        };
        for (object, node) in found.into_iter().zip(nodes) {
            verify(&object)
                .map_err(|problem| source.explain(likelier_cause(node).unwrap_or(problem).or_at(node.span)))?;
            objects.push(object);
        }
    }
    warnings.extend(mentions(source, doubts));
    Ok(objects)
}

/// Keys that are indented with no-break spaces all stand at the top, and so the object seems to lack them.
fn likelier_cause(object: &Node) -> Option<Problem> {
    let (key, _) = object.entries().iter().find(|(key, _)| key.text().is_some_and(|key| key.starts_with('\u{a0}')))?;
    Some(syntax::no_break_space(key.span))
}

fn mentions(source: &Source, doubts: Vec<Problem>) -> impl Iterator<Item = String> {
    let untold = doubts.len().saturating_sub(MOST_WARNINGS_OF_A_FILE);
    let more = (untold > 0).then(|| format!("{}: and {untold} more", source.path.display()));
    doubts.into_iter().take(MOST_WARNINGS_OF_A_FILE).map(|doubt| source.mention(doubt)).chain(more)
}

/// The objects that a document in a scenario stands for: itself, or its items if it is a list.
pub fn inline(document: &Value) -> Result<Vec<Value>, Problem> {
    let items = items_of(document).filter(|_| is_list(document) && verify(document).is_err());
    let objects = items.unwrap_or_else(|| vec![document.clone()]);
    if objects.is_empty() {
        return Err(Problem::new("this list holds no objects").fix("add one, or remove it"));
    }
    objects.iter().try_for_each(verify)?;
    Ok(objects)
}

fn is_list(document: &Value) -> bool {
    document.text("/kind").ends_with("List")
}

/// The items of a list. Those of one that the API gave, such as a `PodList`, have their kind only from the list.
fn items_of(document: &Value) -> Option<Vec<Value>> {
    let items = document.get("items")?;
    let mut items = match items {
        Value::Object(_) if is_list(document) => vec![items.clone()],
        Value::Array(_) | Value::Null => list(items).to_vec(),
        _ => return None,
    };
    let kind = document.text("/kind");
    for item in items.iter_mut().filter(|item| item.is_object()) {
        if item.text("/kind").is_empty() && item.text("/apiVersion").is_empty() {
            item["apiVersion"] = document["apiVersion"].clone();
            item["kind"] = kind.strip_suffix("List").unwrap_or(kind).into();
        }
    }
    Some(items)
}

fn verify(object: &Value) -> Result<(), Problem> {
    let metadata = &object["metadata"];
    let has_name = !metadata["name"].is_null() && metadata["name"] != "";
    if !has_name && object.text("/apiVersion").starts_with("kustomize.config.k8s.io/") {
        return Err(Problem::new("this is a kustomization").fix("name its folder, and kustomize builds it"));
    }
    let name = &metadata[if has_name { "name" } else { "generateName" }];
    for (key, value) in [("apiVersion", &object["apiVersion"]), ("kind", &object["kind"]), ("metadata.name", name)] {
        if value.is_boolean() || value.is_number() {
            let problem = Problem::new(format!("the `{key}` of this object is read as {value}, and not as text"));
            return Err(problem.fix("write it in quotes"));
        }
        if value.as_str().is_none_or(str::is_empty) {
            return Err(Problem::new(format!("this object has no `{key}`")).fix("give it as text"));
        }
    }
    Ok(())
}
