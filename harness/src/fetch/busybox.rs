//! Debian's static busybox, from which VMs make hopcheck's images. Other distributions leave programs out of theirs.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Artifact, Checksum, Form, Store};

const MIRROR: &str = "https://deb.debian.org/debian";
const SUITE: &str = "trixie";
const PACKAGE: &str = "busybox-static";

/// Returns the path of the program, once the host has it.
pub async fn fetch(store: &Store) -> Result<PathBuf> {
    let in_package =
        |form| Artifact { member: Some("busybox".into()), ..Artifact::single(format!("busybox/{SUITE}"), form) };
    let index_url = format!("{MIRROR}/dists/{SUITE}/main/binary-{}/Packages.gz", store.arch);
    let known = in_package(Form::at(format!("{MIRROR}/pool/main/b/busybox/{PACKAGE}.deb"), Checksum::None));
    if store.offline || store.holds(&known).await? {
        return store.fetch(&known).await;
    }
    // Debian keeps only a package's newest build, so its address must be looked up.
    let index = tempfile::NamedTempFile::new()?;
    store.downloader.to_file(&index_url, index.path(), None).await?;
    let form = tokio::task::spawn_blocking(move || listed_in(index.path())).await?;
    store.fetch(&in_package(form.with_context(|| format!("cannot read {index_url}"))?)).await
}

fn listed_in(index: &Path) -> Result<Form> {
    let lines = BufReader::new(flate2::read::GzDecoder::new(std::fs::File::open(index)?)).lines().map_while(Result::ok);
    let title = format!("Package: {PACKAGE}");
    let entry: Vec<_> = lines.skip_while(|line| *line != title).take_while(|line| !line.is_empty()).collect();
    let field =
        |name| entry.iter().find_map(|line| line.strip_prefix(name)).with_context(|| format!("it lacks {PACKAGE}"));
    Ok(Form::at(format!("{MIRROR}/{}", field("Filename: ")?), Checksum::Known(field("SHA256: ")?.into())))
}
