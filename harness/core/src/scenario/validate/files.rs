//! The files that a scenario names must exist, and be what it takes them for.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::base::files::all_under;
use crate::base::version::Wanted;
use crate::scenario::Cell;
use crate::scenario::step::Action;
use crate::values::{Document, is_url};
use crate::yaml::{Invalid, Problem, Source, Span, Spanned, kustomization, manifest};

/// Files already found sound, since the cells of a matrix mostly share theirs.
#[derive(Default)]
pub struct SeenFiles {
    paths: HashSet<PathBuf>,
    /// What those files say that kubectl or Helm takes, and that is seldom meant.
    pub warnings: Vec<String>,
}

impl SeenFiles {
    pub fn verify(&mut self, cell: &Cell) -> Result<(), Invalid> {
        let scenario = &cell.scenario;
        let cluster = &scenario.cluster;
        for image in cluster.images.iter().chain(cluster.images_of_nodes()).chain(cell.images_of_hops()) {
            if manifest::is_image_archive(image) {
                self.unseen(cell, image, image.span)?;
            } else if image.is_empty() || image.starts_with(['.', '/']) || image.contains(char::is_whitespace) {
                let problem = Problem::at(image.span, "this is neither the name of an image nor an archive");
                return Err(cell
                    .file
                    .explain(problem.fix("write NAME:TAG, or a path that ends in .tar, .tar.gz or .tar.zst")));
            }
        }
        for wanted in cell.installed_versions().chain(cell.checks().filter_map(|check| check.check().version())) {
            if let Wanted::File(path) = &wanted.value
                && self.unseen(cell, path, wanted.span)?.is_some_and(|path| path.is_dir())
            {
                let problem = Problem::at(wanted.span, format!("{path} is a folder"));
                return Err(cell.file.explain(problem.fix("name the program or the tarball in it")));
            }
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
                        manifest::inline(object).map_err(|problem| cell.file.explain(problem.or_at(document.span)))?;
                    }
                    Document::Path(path) if kustomization::file_in(&cell.beside(path, document.span)).is_some() => {
                        if !matches!(action, Action::Apply(_) | Action::Delete(_)) {
                            let problem = Problem::at(document.span, "only `apply` and `delete` run kustomize");
                            return Err(cell.file.explain(problem.fix("apply this folder in a step of its own")));
                        }
                        kustomization::folders(&cell.beside(path, document.span))?;
                    }
                    Document::Path(path) => {
                        if let Some(path) = self.unseen(cell, path, document.span)? {
                            manifest::read_with_warnings(&path, &mut self.warnings)?;
                        }
                    }
                    Document::Url(_) => {}
                }
            }
            for document in action.values() {
                if let Document::Path(path) = &document.value
                    && let Some(path) = self.unseen(cell, path, document.span)?
                {
                    manifest::documents(&Source::read(&path)?, &mut self.warnings)?;
                }
            }
            if let Action::Put(put) = action
                && let Some(file) = &put.file
            {
                self.verify_source_of_put(cell, file)?;
            }
            if let Some(path) = action.facets().chart.filter(|path| !is_url(path) && !path.starts_with("oci://")) {
                self.unseen(cell, path, path.span)?;
            }
        }
        Ok(())
    }

    fn verify_source_of_put(&mut self, cell: &Cell, file: &Spanned<String>) -> Result<(), Invalid> {
        let Some(path) = self.unseen(cell, file, file.span)? else { return Ok(()) };
        let problem = match all_under(&path) {
            Ok(files) if !files.is_empty() => return Ok(()),
            Ok(_) => Problem::at(file.span, format!("{} holds no files", path.display())).fix("add one"),
            Err(error) => Problem::at(file.span, format!("{error:#}")).fix("make it readable, or remove it"),
        };
        Err(cell.file.explain(problem))
    }

    /// The path of a file that has not been seen before, once it is known to exist.
    fn unseen(&mut self, cell: &Cell, written: &str, span: Span) -> Result<Option<PathBuf>, Invalid> {
        let path = cell.beside(written, span);
        if !self.paths.insert(path.clone()) {
            return Ok(None);
        }
        if path.exists() {
            return Ok(Some(path));
        }
        let problem = Problem::at(span, format!("{} does not exist", path.display()));
        Err(cell.file.explain(problem.fix("give the path relative to this scenario file")))
    }
}
