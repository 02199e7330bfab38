//! The files that a scenario names must exist, and be what it takes them for.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::scenario::Cell;
use crate::scenario::step::Action;
use crate::values::{Document, is_url};
use crate::yaml::{Invalid, Problem, Source, Span, manifest};

/// Files already found sound, since the cells of a matrix mostly share theirs.
#[derive(Default)]
pub struct SeenFiles(HashSet<PathBuf>);

impl SeenFiles {
    pub fn verify(&mut self, cell: &Cell) -> Result<(), Invalid> {
        let scenario = &cell.scenario;
        for archive in scenario.cluster.images.iter().filter(|image| manifest::is_image_archive(image)) {
            self.unseen(cell, archive, archive.span)?;
        }
        for file in scenario.signatures.iter() {
            if let Some(path) = self.unseen(cell, file, file.span)? {
                crate::diagnosis::Signatures::read(&path)?;
            }
        }
        for action in cell.actions() {
            for document in action.manifests() {
                match &document.value {
                    Document::Inline(object) => {
                        manifest::verify(object).map_err(|problem| cell.file.explain(problem.or_at(document.span)))?
                    }
                    Document::Path(path) => self
                        .unseen(cell, path, document.span)?
                        .map_or(Ok(()), |path| manifest::read(&path).map(drop))?,
                    Document::Url(_) => {}
                }
            }
            for document in action.values() {
                if let Document::Path(path) = &document.value
                    && let Some(path) = self.unseen(cell, path, document.span)?
                {
                    Source::read(&path)?.documents()?;
                }
            }
            let local = match action {
                Action::Helm(helm) => helm.repo.as_ref().or(helm.chart.as_ref()),
                Action::Rancher(rancher) => rancher
                    .repo
                    .as_ref()
                    .filter(|repo| !crate::scenario::step::RANCHER_CHANNELS.contains(&repo.as_str())),
                _ => None,
            };
            if let Some(path) = local.filter(|path| !is_url(path) && !path.starts_with("oci://")) {
                self.unseen(cell, path, path.span)?;
            }
        }
        Ok(())
    }

    fn unseen(&mut self, cell: &Cell, written: &str, span: Span) -> Result<Option<PathBuf>, Invalid> {
        let path = cell.beside(written, span);
        if !self.0.insert(path.clone()) {
            return Ok(None);
        }
        if path.exists() {
            return Ok(Some(path));
        }
        let problem = Problem::at(span, format!("{} does not exist", path.display()));
        Err(cell.file.explain(problem.fix("give the path relative to this scenario file")))
    }
}
