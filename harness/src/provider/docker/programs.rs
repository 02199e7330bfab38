//! One volume of programs, which every node mounts read-only. Each is copied to the engine once, and all nodes
//! then run it from the same pages of memory.

use anyhow::{Context, Result};
use bollard::models::{HostConfig, Mount};

use super::container::Container;
use super::kept_files;
use crate::machine::{Content, File};
use crate::provider::archive;

pub const VOLUME: &str = "hopcheck-programs";
const FOLDER: &str = "/opt/hopcheck-programs";

/// The others are read ahead: a program that is not in memory takes seconds to start, a page at a time.
const LIST_MISSING: &str = r#"
for path; do [ -e "$path" ] || echo "$path"; done
cat "$@" >/dev/null 2>&1 &"#;
/// A program appears whole or not at all, and one that another process has put there meanwhile stays.
const PUBLISH: &str = r#"
draft=$1
shift
for path; do
    [ -e "$path" ] || mv -T "$draft/$(basename "${path%/*}")" "${path%/*}" || [ -e "$path" ]
done
rm -rf "$draft"
find "${draft%/*}" -maxdepth 1 -name 'draft-*' -mmin +600 -exec rm -rf {} +"#;

pub fn mount(is_read_only: bool) -> Mount {
    kept_files::mount(VOLUME, FOLDER, is_read_only)
}

fn place(folder: &str, file: &File) -> String {
    let Content::Shared { sha256, .. } = &file.content else { unreachable!("only shared files come here") };
    format!("{folder}/{sha256}/{}", file.path.rsplit('/').next().unwrap_or_default())
}

/// Makes sure that the volume holds these files. Returns the links to them that the node needs.
pub async fn share(node: &Container, files: Vec<File>) -> Result<Vec<(String, String)>> {
    let links: Vec<_> = files.iter().map(|file| (file.path.clone(), place(FOLDER, file))).collect();
    if links.is_empty() {
        return Ok(links);
    }
    let _turn = node.engine.sharing.lock().await;
    let missing =
        node.script(LIST_MISSING, &links.iter().map(|(_, target)| target.as_str()).collect::<Vec<_>>()).await?;
    if !missing.is_empty() {
        let lacking = files.into_iter().filter(|file| missing.contains(&place(FOLDER, file))).collect();
        add(node, lacking, &missing).await.context("cannot fill the volume of programs")?;
    }
    Ok(links)
}

async fn add(node: &Container, files: Vec<File>, places: &str) -> Result<()> {
    let model = node.engine.docker.inspect_container(&node.id, None).await?.config.unwrap_or_default();
    let draft = format!("{FOLDER}/draft-{:08x}", fastrand::u32(..));
    let drafts = files.into_iter().map(|file| File { path: place(&draft, &file), ..file }).collect();
    let values: Vec<_> = [draft.as_str()].into_iter().chain(places.lines()).collect();
    let host = HostConfig { mounts: Some(vec![mount(false)]), ..Default::default() };
    let writer = node.engine.errand(&model.image.unwrap_or_default(), model.labels.unwrap_or_default(), host).await?;
    writer.unpack(archive::of(drafts, &[]).await?).await?;
    writer.script(PUBLISH, &values).await?;
    node.engine.remove_container(&writer.id).await
}
