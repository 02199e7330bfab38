//! `cache`.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use hopcheck_core::base::files;
use hopcheck_core::values::Time;
use hopcheck_core::yaml::{Invalid, Problem};
use indicatif::HumanBytes;

use super::sources::CacheFolder;
use super::{Exit, print, warn};
use crate::fetch::{Arch, Cache};
use crate::provider::docker::Engine;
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

async fn show(cache: &Cache, engine: Option<&Engine>) -> Result<()> {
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
        let size = files::size(&location.folder)
            + if let Some(engine) = engine { engine.size_of_kept(&location.prefix()).await? } else { 0 };
        print(&format!("  {:>10}  {}  {about}", HumanBytes(size).to_string(), location.name));
    }
    if let Some(engine) = engine {
        print("in Docker");
        for (kind, names) in ["image", "volume"].into_iter().zip(engine.kept("").await?) {
            names.iter().for_each(|name| print(&format!("  {kind:>10}  {name}")));
        }
    }
    Ok(())
}

impl Command {
    pub(super) async fn execute(self) -> Result<Exit> {
        let engine = Engine::connect()
            .await
            .inspect_err(|_| warn("no Docker engine answers, so its images and volumes are left out"))
            .ok();
        let engine = engine.as_deref();
        let cache =
            Cache::for_arch(&self.folder.path()?, engine.map_or_else(Arch::of_this_host, |engine| Ok(engine.arch))?);
        let Some(Action::Prune { checkpoints, older_than, all }) = self.action else {
            return show(&cache, engine).await.map(|()| Exit::Success);
        };
        let locations = checkpoint::locations(&cache);
        if let Some(unknown) = checkpoints.iter().find(|name| locations.iter().all(|location| location.name != **name))
        {
            return Err(Invalid::from(Problem::unknown(
                "checkpoint",
                unknown,
                locations.iter().map(|location| location.name.as_str()),
            ))
            .into());
        }
        for location in
            locations.iter().filter(|location| checkpoints.is_empty() || checkpoints.contains(&location.name))
        {
            let _lock = cache.lock(&checkpoint::lock_name(location)).await?;
            if checkpoint::read(location).zip(older_than).is_none_or(|((_, used), limit)| age(used) > limit.0) {
                checkpoint::discard(location, engine).await?;
                print(&format!("removed the checkpoint {}", location.name));
            }
        }
        if all {
            if let Some(engine) = engine {
                engine.discard("").await?;
                print("removed the node image and the volume of programs");
            }
            downloads(&cache).iter().try_for_each(|folder| files::remove_folder(&cache.path(folder)))?;
            print("removed the downloads");
        }
        Ok(Exit::Success)
    }
}
