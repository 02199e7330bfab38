//! What all the cells of a run share.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use hopcheck_core::base::labels::BUSYBOX_IMAGE;
use hopcheck_core::base::version::Wanted;
use hopcheck_core::base::{TimeScale, Used};
use hopcheck_core::history::Redactor;
use hopcheck_core::scenario::Cell;
use hopcheck_core::yaml::Spanned;
use hopcheck_core::yaml::manifest::is_image_archive;

use crate::distro::{Image, Release, Releases, build};
use crate::fetch::{Egress, Store, image_archive};
use crate::live::Console;
use crate::provider::{Backend, Backends, Fetching, ImageSource, PullThroughMirror};
use crate::teardowns::Teardowns;

pub struct Environment {
    /// Every provider's backend. Those that a cell needs are connected.
    pub backends: Backends,
    /// The time scale that the user asked for, if any.
    pub time_scale: Option<TimeScale>,
    /// The user has let scenarios run commands on the host.
    pub allows_local: bool,
    /// The command that a `watch` step runs. Only `hopcheck watch` gives one.
    pub watched_command: Vec<String>,
    /// The machines that `--hosts` lists. Those that are nodes of an external cluster are read.
    pub hosts: Vec<crate::provider::ssh::Host>,
    pub store: Store,
    pub releases: Releases,
    pub egress: Egress,
    pub mirrors: Vec<PullThroughMirror>,
    pub redactor: Arc<Redactor>,
    pub console: Arc<dyn Console>,
    pub teardowns: Teardowns,
}

impl Environment {
    pub fn backend_of(&self, cell: &Cell) -> &dyn Backend {
        self.backends.get(cell.scenario.cluster.provider)
    }

    /// Settles what a version of this cell stands for.
    pub async fn release(&self, cell: &Cell, wanted: &Spanned<Wanted>) -> Result<Release> {
        let distro = cell.scenario.cluster.distro;
        let wanted = match &wanted.value {
            Wanted::File(path) => Wanted::File(cell.beside(path, wanted.span).display().to_string()),
            other => other.clone(),
        };
        let read_build = build::read(distro, &wanted, self, &self.store);
        self.releases.resolve(distro, &wanted, &self.store, Box::pin(read_build)).await
    }

    /// Finds an image that this cell names, and fetches it if need be.
    pub async fn image(&self, cell: &Cell, written: &Spanned<String>) -> Result<Image> {
        let repository = |name: &str| name.rsplit_once(':').map(|(repository, _)| repository.to_owned());
        Ok(if is_image_archive(written) {
            Image::Archive(image_archive::loadable(cell.beside(written, written.span), &self.store.cache).await?)
        } else if repository(written) == repository(BUSYBOX_IMAGE) {
            Image::Busybox(written.value.clone())
        } else {
            Image::Archive(self.engine()?.image_archive(written, &self.store).await?)
        })
    }

    /// Describes hopcheck's own system, and each host that a backend has connected to.
    pub fn host(&self) -> String {
        let mut parts = vec![format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH)];
        parts.extend(self.backends.iter().filter_map(Backend::connected_host).map(|host| host.description));
        parts.join(", ")
    }

    /// Returns the container engine that gets images by name, for the nodes of any provider.
    pub fn engine(&self) -> Result<&dyn ImageSource> {
        let engine = self.backends.iter().find_map(Backend::image_source);
        engine.context("images by name and builds are read through Docker, and no engine answers")
    }
}

#[async_trait]
impl build::Sandbox for Environment {
    async fn file_of_image(&self, image: &str, path: &str) -> Result<Used> {
        self.engine()?.file_of_image(image, path, &self.store).await
    }

    async fn output_of(&self, program: &Path, command: &[&str]) -> Result<String> {
        let tell = |doing: &str| self.console.progress(doing);
        let fetching = Fetching { store: &self.store, egress: &self.egress, tell: &tell };
        self.engine()?.output_of_program(program, command, fetching).await
    }
}
