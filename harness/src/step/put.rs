//! `put`: writes files on nodes, and reads back their checksums and modes.

use std::os::unix::fs::PermissionsExt;

use anyhow::{Context as _, Result};
use futures::future::try_join_all;
use hopcheck_core::base::files::all_under;
use hopcheck_core::base::text::sha256_of_text;
use hopcheck_core::history::{Done, Stop};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Put;
use serde_json::{Value, json};

use super::Context;
use crate::fetch::sha256_of_file;
use crate::machine::{File, Node, script};

/// A file as it must be on a node.
struct Wanted {
    file: File,
    sha256: String,
}

pub async fn perform(context: Context<'_>, step: &Put) -> Done {
    let members = context.nodes()?.select(&step.nodes)?;
    let wanted = files_of(context.cell, step).await?;
    context.session.waiter.doing("the files were being written");
    try_join_all(members.iter().map(|member| write(&member.node, &wanted))).await.map(drop)
}

/// Returns a value that changes whenever what the step writes does.
pub async fn fingerprint(cell: &Cell, step: &Put) -> Result<Value> {
    let wanted = files_of(cell, step).await?;
    Ok(wanted.iter().map(|Wanted { file, sha256 }| json!([file.path, file.mode, sha256])).collect())
}

async fn files_of(cell: &Cell, step: &Put) -> Result<Vec<Wanted>> {
    // Until it is given to each of the step's paths, a file's path is what follows those.
    let mut contents = Vec::new();
    if let Some(text) = &step.content {
        contents.push(Wanted { file: File::text("", text).public(), sha256: sha256_of_text(text) });
    }
    if let Some(written) = &step.file {
        let root = cell.beside(written, written.span);
        for source in all_under(&root)? {
            let below: String = source.strip_prefix(&root)?.iter().map(|name| format!("/{}", name.display())).collect();
            let found = source.metadata().with_context(|| format!("cannot read {}", source.display()))?;
            let sha256 = sha256_of_file(&source).await?;
            let file = File::from_host(below, source);
            let file = if found.permissions().mode() & 0o100 == 0 { file } else { file.executable() };
            contents.push(Wanted { file, sha256 });
        }
    }
    let at = |path: &str, Wanted { file, sha256 }: &Wanted| {
        let mode = step.mode.map_or(file.mode, |mode| mode.0);
        Wanted { file: File { path: format!("{path}{}", file.path), mode, ..file.clone() }, sha256: sha256.clone() }
    };
    Ok(step.path.iter().flat_map(|path| contents.iter().map(move |content| at(path, content))).collect())
}

/// The files go by way of a folder of ours. An upload is not atomic, and Docker's does not reach a tmpfs such as /run.
async fn write(node: &Node, wanted: &[Wanted]) -> Done {
    let stage = format!("/var/lib/hopcheck/put/{:08x}", fastrand::u32(..));
    let staged = wanted.iter().enumerate().map(|(index, Wanted { file, .. })| File {
        path: format!("{stage}/{index}"),
        mode: 0o600,
        ..file.clone()
    });
    node.upload(staged.collect()).await?;
    node.machine.will_change(&wanted.iter().map(|wanted| wanted.file.path.as_str()).collect::<Vec<_>>()).await?;

    let modes: Vec<_> = wanted.iter().map(|wanted| format!("{:o}", wanted.file.mode)).collect();
    let pairs = wanted.iter().zip(&modes).flat_map(|(wanted, mode)| [mode.as_str(), &wanted.file.path]);
    let values: Vec<_> = [stage.as_str()].into_iter().chain(pairs).collect();
    let printed = node.script(script!("place-files.sh"), &values).await.map_err(Stop::of_command)?;
    let mut found = printed.lines();
    for (Wanted { file, sha256 }, mode) in wanted.iter().zip(&modes) {
        if found.next() != Some(&format!("{mode} {sha256}")) {
            return Err(Stop::failed(format!("{} on {} is not what was put there", file.path, node.name)));
        }
    }
    Ok(())
}
