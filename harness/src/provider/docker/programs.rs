//! One volume of programs, which every node mounts read-only. Each is copied to the engine once, and all nodes
//! then run it from the same pages of memory.

use anyhow::{Context, Result};
use bollard::models::{HostConfig, Mount};

use super::container::Container;
use super::storage;
use crate::machine::{Content, File, archive, script};

pub const VOLUME: &str = "hopcheck-programs";
const FOLDER: &str = "/opt/hopcheck-programs";

pub fn mount(is_read_only: bool) -> Mount {
    storage::mount(VOLUME, FOLDER, is_read_only)
}

/// Returns the path of a shared program under `folder`.
fn path_in(folder: &str, file: &File) -> String {
    let Content::Shared { sha256, .. } = &file.content else { unreachable!("only shared files come here") };
    format!("{folder}/{sha256}/{}", file.path.rsplit('/').next().unwrap_or_default())
}

/// Makes sure that the volume holds these files. Returns the links to them that the node needs.
pub async fn share(node: &Container, files: Vec<File>) -> Result<Vec<(String, String)>> {
    let links: Vec<_> = files.iter().map(|file| (file.path.clone(), path_in(FOLDER, file))).collect();
    if links.is_empty() {
        return Ok(links);
    }
    let _turn = node.engine.sharing.lock().await;
    let targets: Vec<_> = links.iter().map(|(_, target)| target.as_str()).collect();
    let missing = node.script(script!("list-missing-programs.sh"), &targets).await?;
    if !missing.is_empty() {
        let lacking = files.into_iter().filter(|file| missing.contains(&path_in(FOLDER, file))).collect();
        add(node, lacking, &missing).await.context("cannot fill the volume of programs")?;
    }
    Ok(links)
}

/// Copies programs into the volume. `paths` has a line for each, with where it belongs.
async fn add(node: &Container, files: Vec<File>, paths: &str) -> Result<()> {
    let model = node.engine.docker.inspect_container(&node.id, None).await?.config.unwrap_or_default();
    let draft = format!("{FOLDER}/draft-{:08x}", fastrand::u32(..));
    let drafts = files.into_iter().map(|file| File { path: path_in(&draft, &file), ..file }).collect();
    let values: Vec<_> = [draft.as_str()].into_iter().chain(paths.lines()).collect();
    let host = HostConfig { mounts: Some(vec![mount(false)]), ..Default::default() };
    let image = model.image.unwrap_or_default();
    let writer = node.engine.start_helper_container(&image, model.labels.unwrap_or_default(), host).await?;
    writer.unpack(archive::of(drafts, &[]).await?).await?;
    writer.script(script!("publish-programs.sh"), &values).await?;
    node.engine.remove_container(&writer.id).await
}
