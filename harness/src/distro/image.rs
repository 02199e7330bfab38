//! Container images for nodes, and loading them into a container runtime that is running.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio_util::io::SyncIoBridge;

use crate::fetch::image_archive;
use crate::machine::{Invocation, Node};

/// The name under which an import is recorded.
const IMPORT: &str = "import-images";

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Image {
    /// An archive on the host.
    Archive(PathBuf),
    /// hopcheck's busybox under this name, which a node makes from its own files.
    Busybox(String),
}

/// Feeds an archive on the host to `command`, which is a distro's `import_command`.
///
/// The archive is unpacked on this side, since an old `ctr` cannot do that and a box may have no zstd.
pub async fn import(node: &Node, command: &[String], archive: &Path) -> Result<()> {
    let mut content = image_archive::uncompressed(archive)?;
    let importing = async {
        let mut process = node.spawn(&[command, &["-".into()]].concat()).await?;
        let mut input = SyncIoBridge::new(std::mem::replace(&mut process.stdin, Box::pin(tokio::io::sink())));
        let feed = move || {
            let copied = std::io::copy(&mut content, &mut input);
            // The command would wait for more, also where the archive cannot be unpacked.
            input.shutdown().and(copied)
        };
        // If the input breaks off, the command's own words say why.
        tokio::join!(tokio::task::spawn_blocking(feed), process.finish()).1
    };
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    Invocation::new(&node.name, IMPORT, &[name]).run(importing).await.map(drop)
}

/// As `import`, for a plain archive that is on the node.
pub async fn import_from_node(node: &Node, command: &[String], archive: &str) -> Result<()> {
    node.run_as(IMPORT, &[archive], &[command, &[archive.into()]].concat()).await.map(drop)
}
