//! Finds packages in conda-forge's index.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{Arch, Checksum, CondaPackage, Form, Store};

const CHANNEL: &str = "https://conda.anaconda.org/conda-forge";
const FOLDER: &str = "conda-forge";
const INDEX: &str = "index.json";
/// How long a package's absence from the index is believed.
const INDEX_LIFE: Duration = Duration::from_secs(24 * 3600);
/// The whole index takes gigabytes in memory, so only these are kept as it streams by.
const PREFIXES: [&str; 3] = ["kubernetes-", "etcd-", "coredns-"];

#[derive(Serialize, Deserialize)]
struct Package {
    #[serde(default)]
    file: String,
    name: String,
    version: String,
    build_number: u64,
    sha256: Option<String>,
}

pub async fn find(store: &Store, wanted: &CondaPackage) -> Result<Option<Form>> {
    let platform = if store.arch == Arch::Amd64 { "linux-64" } else { "linux-aarch64" };
    let pick = |index: &Path| -> Result<Option<Form>> {
        let packages: Vec<Package> = serde_json::from_slice(&std::fs::read(index)?)?;
        let builds =
            packages.into_iter().filter(|package| package.name == wanted.name && package.version == wanted.version);
        let newest = builds.max_by_key(|package| (package.build_number, package.file.ends_with(".conda")));
        Ok(newest.and_then(|package| {
            Some(Form::at(format!("{CHANNEL}/{platform}/{}", package.file), Checksum::Known(package.sha256?)))
        }))
    };
    let _lock = store.cache.lock(FOLDER).await?;
    if let Some(index) = store.cache.get(FOLDER, INDEX).await? {
        let found = pick(&index.path)?;
        if found.is_some() || index.path.metadata()?.modified()?.elapsed().is_ok_and(|age| age < INDEX_LIFE) {
            return Ok(found);
        }
    }
    let whole = store.cache.draft(FOLDER)?;
    store.downloader.to_file(&format!("{CHANNEL}/{platform}/repodata.json.zst"), whole.path(), None).await?;
    let packages = tokio::task::spawn_blocking(move || ours(whole.path())).await?.context("cannot read its index")?;
    pick(&store.cache.store(FOLDER, INDEX, serde_json::to_vec(&packages)?.as_slice())?.path)
}

fn ours(compressed: &Path) -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Index {
        #[serde(default, deserialize_with = "keep_ours")]
        packages: Vec<Package>,
        #[serde(default, rename = "packages.conda", deserialize_with = "keep_ours")]
        newer_packages: Vec<Package>,
    }
    let index: Index = serde_json::from_reader(BufReader::new(zstd::Decoder::new(File::open(compressed)?)?))?;
    Ok(index.packages.into_iter().chain(index.newer_packages).collect())
}

fn keep_ours<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<Package>, D::Error> {
    struct Filter;
    impl<'de> Visitor<'de> for Filter {
        type Value = Vec<Package>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("packages by file name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Vec<Package>, A::Error> {
            let mut packages = Vec::new();
            while let Some(file) = entries.next_key::<String>()? {
                if PREFIXES.iter().any(|prefix| file.starts_with(prefix)) {
                    packages.push(Package { file, ..entries.next_value()? });
                } else {
                    entries.next_value::<IgnoredAny>()?;
                }
            }
            Ok(packages)
        }
    }
    reader.deserialize_map(Filter)
}
