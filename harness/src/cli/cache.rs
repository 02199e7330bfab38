//! `cache`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use hopcheck_core::base::files;
use hopcheck_core::values::Time;
use hopcheck_core::yaml::{Invalid, Problem};
use indicatif::HumanBytes;

use super::sources::CacheFolder;
use super::{Exit, print, warn};
use crate::fetch::Cache;
use crate::provider::{Backend, BackendOptions, Backends};
use crate::run::checkpoint;

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    folder: CacheFolder,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Remove checkpoints
    Prune {
        /// Their names [default: all]
        checkpoints: Vec<String>,
        /// Only those that have not been used for this long, such as 7d
        #[arg(long, value_name = "TIME", value_parser = |text: &str| Time::try_from(text.to_owned()))]
        older_than: Option<Time>,
        /// Also the downloads, the node image and the volume of programs
        #[arg(long, conflicts_with_all = ["checkpoints", "older_than"])]
        all: bool,
    },
}

/// The folders of the cache that hold downloads.
fn downloads(cache: &Cache) -> Vec<String> {
    let mut folders = files::names_in(&cache.path(""));
    folders.retain(|name| name != checkpoint::FOLDER);
    folders
}

fn age(used: SystemTime) -> Duration {
    Duration::from_secs(used.elapsed().unwrap_or_default().as_secs())
}

async fn show(cache: &Cache, backends: &Backends) -> Result<()> {
    print(&format!("downloads in {}", cache.path("").display()));
    for folder in downloads(cache) {
        if let size @ 1.. = files::size(&cache.path(&folder)) {
            print(&format!("  {:>10}  {folder}", HumanBytes(size).to_string()));
        }
    }
    print("checkpoints");
    for location in checkpoint::locations(cache) {
        let about = checkpoint::read(&location).map_or("not whole".to_owned(), |(saved, used)| {
            format!("built by {}, used {} ago", saved.cell, indicatif::HumanDuration(age(used)))
        });
        let mut size = files::size(&location.folder);
        for storage in backends.storages() {
            size += storage.size_of_checkpoint(&location).await?;
        }
        print(&format!("  {:>10}  {}  {about}", HumanBytes(size).to_string(), location.name));
    }
    for storage in backends.storages() {
        print(storage.title());
        for (kind, name) in storage.contents().await? {
            print(&format!("  {kind:>10}  {name}"));
        }
    }
    Ok(())
}

impl Command {
    pub(super) async fn execute(self) -> Result<Exit> {
        let backends = Backends::connect(&BackendOptions::default(), &[]).await?;
        for out_of_reach in backends.iter().filter_map(Backend::storage).filter_map(Result::err) {
            warn(&out_of_reach);
        }
        let cache = Cache::for_arch(&self.folder.path()?, backends.arch()?);
        let Some(Action::Prune { checkpoints, older_than, all }) = self.action else {
            return show(&cache, &backends).await.map(|()| Exit::Success);
        };
        let locations = checkpoint::locations(&cache);
        let names: Vec<_> = locations.iter().map(|location| location.name.as_str()).collect();
        if let Some(unknown) = checkpoints.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Invalid::from(Problem::unknown("checkpoint", unknown, names)).into());
        }
        let is_chosen = |name: &String| checkpoints.is_empty() || checkpoints.contains(name);
        for location in locations.iter().filter(|location| is_chosen(&location.name)) {
            let _lock = cache.lock(&checkpoint::lock_name(location)).await?;
            if checkpoint::read(location).zip(older_than).is_none_or(|((_, used), limit)| age(used) > limit.0) {
                checkpoint::discard(location, &backends).await?;
                print(&format!("removed the checkpoint {}", location.name));
            }
        }
        if all {
            for storage in backends.storages() {
                print(&format!("removed {}", storage.discard_all().await?));
            }
            downloads(&cache).iter().try_for_each(|folder| files::remove_folder(&cache.path(folder)))?;
            print("removed the downloads");
        }
        Ok(Exit::Success)
    }
}
