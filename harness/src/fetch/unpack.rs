//! Takes programs out of release archives, and conda and Debian packages.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Result, bail};

use super::Cache;

pub fn programs(archive: &Path, names: &[String], cache: &Cache, folder: &str) -> Result<()> {
    let file = BufReader::new(File::open(archive)?);
    match archive.extension().and_then(|end| end.to_str()) {
        Some("conda") => store_from_conda(file, names, cache, folder),
        Some("bz2") => store(tar::Archive::new(bzip2::read::MultiBzDecoder::new(file)), names, cache, folder),
        Some("deb") => store_from_deb(file, names, cache, folder),
        _ => store(tar::Archive::new(flate2::read::GzDecoder::new(file)), names, cache, folder),
    }
}

/// The package is a zip file, which holds the programs in `pkg-NAME.tar.zst`.
fn store_from_conda(file: impl Read + Seek, names: &[String], cache: &Cache, folder: &str) -> Result<()> {
    let mut package = zip::ZipArchive::new(file)?;
    for index in 0..package.len() {
        let part = package.by_index(index)?;
        if part.name_raw().starts_with(b"pkg-") {
            return store(tar::Archive::new(zstd::Decoder::new(part)?), names, cache, folder);
        }
    }
    bail!("it has no pkg-*.tar.zst")
}

fn store_from_deb(file: impl Read, names: &[String], cache: &Cache, folder: &str) -> Result<()> {
    let mut package = ar::Archive::new(file);
    while let Some(part) = package.next_entry().transpose()? {
        if part.header().identifier() == b"data.tar.xz" {
            return store(tar::Archive::new(lzma_rust2::XzReader::new(part, false)), names, cache, folder);
        }
    }
    bail!("it has no data.tar.xz")
}

/// Files are stored under our names, so the archive's paths cannot lead anywhere.
fn store(mut archive: tar::Archive<impl Read>, names: &[String], cache: &Cache, folder: &str) -> Result<()> {
    let mut left: Vec<_> = names.iter().collect();
    for entry in archive.entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        // A package's info and completions may hold files named like its programs.
        let is_program =
            entry.header().entry_type().is_file() && !path.starts_with("info") && !path.starts_with("share");
        if let Some(index) = left.iter().position(|name| is_program && path.ends_with(name)) {
            cache.store(folder, left.swap_remove(index), entry)?;
            if left.is_empty() {
                break;
            }
        }
    }
    Ok(())
}
