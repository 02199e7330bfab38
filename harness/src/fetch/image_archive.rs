//! Makes image archives fit for a node's containerd.
//!
//! An engine with the containerd image store saves an image's whole index, with the content of one platform only.
//! Older containerds look for the others too, and refuse the archive. Without the index they read its manifest.json,
//! which lists just what is there.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hopcheck_core::base::object::list;
use hopcheck_core::base::text::sha256_of_text;
use serde_json::Value;

use super::{Cache, fingerprint, sha256_of_file};

const INDEX_FILES: [&str; 2] = ["index.json", "oci-layout"];
/// Registries take no larger index or manifest.
const LARGEST_MANIFEST: u64 = 4 << 20;
/// An empty file of this name in the cache says that an archive needs no change.
const FIT: &str = "fit";

/// Returns the archive, or a copy without its index if that lists content which the archive lacks.
pub async fn loadable(archive: PathBuf, cache: &Cache) -> Result<PathBuf> {
    let unreadable = || format!("cannot read {}", archive.display());
    let identity = format!("{} {}", archive.display(), fingerprint(&archive).with_context(unreadable)?);
    let folder = format!("images/checked/{}", &sha256_of_text(identity)[..16]);
    let name = archive.with_extension("tar").file_name().unwrap_or_default().display().to_string();
    let _lock = cache.lock(&folder).await?;
    if let Some(copy) = cache.get(&folder, &name).await? {
        return Ok(copy.path);
    }
    if cache.get(&folder, FIT).await?.is_some() {
        return Ok(archive);
    }
    let source = archive.clone();
    // What is no archive at all is left for the node to refuse, in its runtime's own words.
    if !tokio::task::spawn_blocking(move || has_partial_index(&source)).await?.unwrap_or(false) {
        cache.store(&folder, FIT, std::io::empty())?;
        return Ok(archive);
    }
    let draft = cache.draft(&folder)?;
    let (source, target) = (archive.clone(), draft.reopen()?);
    let copied = tokio::task::spawn_blocking(move || copy_without_index(&source, target)).await?;
    copied.with_context(|| format!("cannot copy {} into the cache", archive.display()))?;
    let sha256 = sha256_of_file(draft.path()).await?;
    Ok(cache.keep(draft, &folder, &name, sha256)?.path)
}

/// Opens an archive as plain tar, whichever way it is compressed.
pub fn uncompressed(archive: &Path) -> Result<Box<dyn Read + Send>> {
    let file = File::open(archive).with_context(|| format!("cannot read {}", archive.display()))?;
    Ok(match archive.extension().and_then(|ending| ending.to_str()) {
        Some("zst") => Box::new(zstd::Decoder::new(file)?),
        Some("gz" | "tgz") => Box::new(flate2::read::MultiGzDecoder::new(file)),
        _ => Box::new(BufReader::new(file)),
    })
}

fn name_of(entry: &tar::Entry<impl Read>) -> String {
    String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned()
}

fn has_partial_index(archive: &Path) -> Result<bool> {
    // Each file's content is here if it is JSON, and null otherwise.
    let mut files = HashMap::new();
    for entry in tar::Archive::new(uncompressed(archive)?).entries()? {
        let entry = entry?;
        let name = name_of(&entry);
        let content = serde_json::from_reader(BufReader::new(entry.take(LARGEST_MANIFEST)));
        files.insert(name, content.unwrap_or(Value::Null));
    }
    let (Some(index), Some(manifest)) = (files.get(INDEX_FILES[0]), files.get("manifest.json")) else {
        return Ok(false);
    };
    // An image that was saved by its digest has its name only in the index.
    let keeps_names = list(manifest).iter().all(|image| !list(&image["RepoTags"]).is_empty());
    Ok(keeps_names && lacks_content(index, &files))
}

fn lacks_content(index: &Value, files: &HashMap<String, Value>) -> bool {
    let mut unseen: HashMap<_, _> = files.iter().collect();
    let mut waiting = vec![index];
    while let Some(document) = waiting.pop() {
        for descriptor in list(&document["manifests"]).iter().chain(list(&document["layers"])) {
            let path = format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"));
            if !files.contains_key(&path) {
                return true;
            }
            waiting.extend(unseen.remove(&path));
        }
    }
    false
}

fn copy_without_index(archive: &Path, target: File) -> Result<()> {
    let mut copy = tar::Builder::new(BufWriter::new(target));
    for entry in tar::Archive::new(uncompressed(archive)?).entries()? {
        let entry = entry?;
        let name = name_of(&entry);
        if !name.is_empty() && !INDEX_FILES.contains(&name.as_str()) {
            copy.append_data(&mut entry.header().clone(), name, entry)?;
        }
    }
    Ok(copy.into_inner()?.flush()?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Saves an image of two platforms as the containerd store does, with only these of its blobs.
    fn save(path: &Path, blobs: &[&str], tags: Value) {
        let of = |names: &[&str]| Vec::from_iter(names.iter().map(|name| json!({"digest": format!("sha256:{name}")})));
        let mut archive = tar::Builder::new(zstd::Encoder::new(File::create(path).unwrap(), 1).unwrap().auto_finish());
        for (name, content) in [
            ("blobs/sha256/both", json!({"manifests": of(&["amd64", "386"])})),
            ("blobs/sha256/amd64", json!({"layers": of(&["layer"])})),
            ("blobs/sha256/386", json!({"layers": of(&["other"])})),
            ("blobs/sha256/layer", json!("files")),
            ("blobs/sha256/other", json!("other files")),
            ("index.json", json!({"manifests": of(&["both"])})),
            ("manifest.json", json!([{"RepoTags": tags, "Layers": ["blobs/sha256/layer"]}])),
            ("oci-layout", json!({})),
        ] {
            if name.strip_prefix("blobs/sha256/").is_none_or(|blob| blobs.contains(&blob)) {
                let mut header = tar::Header::new_gnu();
                header.set_size(content.to_string().len() as u64);
                archive.append_data(&mut header, name, content.to_string().as_bytes()).unwrap();
            }
        }
    }

    #[tokio::test]
    async fn only_an_index_that_lists_absent_content_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().join("cache"));
        let path = folder.path().join("web.tar.zst");
        for blobs in [&["both", "amd64", "layer"][..], &["both", "amd64", "386", "layer"]] {
            save(&path, blobs, json!(["web:1"]));
            let copy = loadable(path.clone(), &cache).await.unwrap();
            let mut archive = tar::Archive::new(uncompressed(&copy).unwrap());
            let names: Vec<_> = archive.entries().unwrap().map(|entry| name_of(&entry.unwrap())).collect();
            assert_eq!(names[blobs.len()..], ["manifest.json"]);
            assert_eq!(loadable(path.clone(), &cache).await.unwrap(), copy);
        }
        save(&path, &["both", "amd64", "386", "layer", "other"], json!(["web:1"]));
        assert_eq!(loadable(path.clone(), &cache).await.unwrap(), path);
        save(&path, &["both", "amd64", "layer"], Value::Null);
        assert_eq!(loadable(path.clone(), &cache).await.unwrap(), path);
        std::fs::write(&path, "not an archive").unwrap();
        assert_eq!(loadable(path.clone(), &cache).await.unwrap(), path);
    }
}
