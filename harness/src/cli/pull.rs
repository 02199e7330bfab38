//! `pull`.

use std::path::PathBuf;

use anyhow::Result;
use hopcheck_core::base::text::counted;
use hopcheck_core::scenario::cluster::Network;

use super::Exit;
use super::selection::Selection;
use super::sources::Sources;
use crate::fetch::copy_listed;
use crate::run::{fetch_all, gather};

#[derive(clap::Args)]
pub struct Pull {
    #[command(flatten)]
    selection: Selection,
    /// Also copy the files into this artifact folder, to carry to another machine
    #[arg(long, env = "HOPCHECK_INTO", value_name = "DIR")]
    into: Option<PathBuf>,
    #[command(flatten)]
    sources: Sources,
}

impl Pull {
    pub(super) async fn execute(self) -> Result<Exit> {
        let Some(cells) = self.selection.some_cells()? else { return Ok(Exit::NothingRan) };
        let environment = self.sources.environment(&cells).await?;
        let terminal = &environment.console;
        let mut has_charts = false;
        for mut cell in cells {
            terminal.progress(&cell.id);
            if let Some(why) = crate::run::skip_reason(&cell, &environment.backends) {
                terminal.progress(&format!("  skipped: {why}"));
                continue;
            }
            // The cell is taken as it will be under --offline, where nodes need their distro's images too.
            cell.scenario.cluster.value.network.get_or_insert(Network::Isolated);
            let needs = gather(&cell, &environment, &|doing| terminal.progress(&format!("  {doing}"))).await?;
            fetch_all(&needs.later_files, &environment.store).await?;
            needs.warnings.iter().for_each(|warning| super::warn(warning));
            has_charts |= needs.has_charts;
        }
        let files = environment.store.used();
        for (relative_path, file) in &files {
            if let Some(folder) = &self.into {
                copy_listed(file, &folder.join(relative_path))?;
            }
            terminal.result(&format!("{}  {relative_path}", file.sha256));
        }
        terminal.progress(&format!("{} and the nodes' images are ready for --offline", counted(files.len(), "file")));
        if has_charts {
            terminal.progress(
                "a chart may pull more images, and more charts, when it runs; list those images under `cluster.images`",
            );
        }
        Ok(Exit::Success)
    }
}
