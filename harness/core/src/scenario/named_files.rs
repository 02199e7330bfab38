//! The files of the host that a cell's scenario names.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::Cell;
use super::step::Action;
use crate::base::files::all_under;
use crate::base::version::Wanted;
use crate::values::{Document, is_url};
use crate::yaml::{kustomization, manifest};

impl Cell {
    /// Each manifest, chart, values file, image archive, build and signature file. A folder stands for all in it.
    pub fn named_files(&self) -> IndexSet<PathBuf> {
        let cluster = &self.scenario.cluster;
        let images = cluster.images.iter().chain(cluster.images_of_nodes()).chain(self.images_of_hops());
        let mut written: Vec<_> = images.filter(|image| manifest::is_image_archive(image)).collect();
        written.extend(self.scenario.signatures.iter());
        let mut named: Vec<_> = Vec::new();
        for wanted in self.installed_versions() {
            if let Wanted::File(path) = &wanted.value {
                named.push(self.beside(path, wanted.span));
            }
        }
        for action in self.actions() {
            for document in action.manifests().chain(action.values()) {
                let Document::Path(path) = &document.value else { continue };
                let path = self.beside(path, document.span);
                let bases = kustomization::file_in(&path).and_then(|_| kustomization::folders(&path).ok());
                named.extend(bases.unwrap_or_else(|| vec![path]));
            }
            if let Action::Put(put) = action {
                written.extend(&put.file);
            }
            written.extend(action.facets().chart.filter(|path| !is_url(path) && !path.starts_with("oci://")));
        }
        named.extend(written.into_iter().map(|path| self.beside(path, path.span)));
        let files = named.into_iter().flat_map(|path| all_under(&path).unwrap_or_else(|_| vec![path]));
        files.filter(|file| file.iter().all(|name| name != ".git")).collect()
    }
}
