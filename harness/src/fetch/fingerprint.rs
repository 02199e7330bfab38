//! Telling whether files on the host have changed.

use std::path::Path;

use anyhow::Result;
use hopcheck_core::base::text::sha256_of_text;
use serde_json::{Value, json};

/// A larger file is known by its size and its time.
const LARGEST_FILE_READ: u64 = 16 << 20;

/// Returns a value that changes whenever the file, or anything in the folder, does.
pub fn fingerprint(path: &Path) -> Result<Value> {
    let found = path.metadata()?;
    if found.is_dir() {
        let entries = path.read_dir()?.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name().display().to_string(), fingerprint(&entry.path())?))
        });
        return Ok(json!(entries.collect::<Result<std::collections::BTreeMap<_, _>>>()?));
    }
    Ok(if found.len() > LARGEST_FILE_READ {
        json!([found.len(), found.modified()?])
    } else {
        sha256_of_text(std::fs::read(path)?).into()
    })
}
