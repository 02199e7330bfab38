//! Finds the folders that kustomize will read. kubectl does the building.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Invalid, Problem, Source};
use crate::base::files::resolved;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Only these keys may lead out of a kustomization's own folder.
const KEYS_OF_FOLDERS: [&str; 6] = ["resources", "bases", "components", "generators", "transformers", "validators"];

/// The folder's kustomization file, if it has one.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The absolute paths of this folder and of all that it refers to, without those that lie inside another.
pub fn folders(root: &Path) -> Result<Vec<PathBuf>, Invalid> {
    let mut found = BTreeSet::new();
    visit(root, &mut found)?;
    let is_outermost = |folder: &&PathBuf| !folder.ancestors().skip(1).any(|outer| found.contains(outer));
    Ok(found.iter().filter(is_outermost).cloned().collect())
}

fn visit(folder: &Path, found: &mut BTreeSet<PathBuf>) -> Result<(), Invalid> {
    let is_new = found.insert(resolved(folder));
    let Some(file) = file_in(folder).filter(|_| is_new) else { return Ok(()) };
    let source = Source::read(&file)?;
    let (documents, _) = super::parse::manifests(&source.text).map_err(|problem| source.explain(problem))?;
    for document in documents {
        for entry in KEYS_OF_FOLDERS.iter().filter_map(|key| document.get(key)).flat_map(|list| list.items()) {
            let Some(written) = entry.text().filter(|_| !entry.is_null()) else { continue };
            let path = folder.join(written);
            // A URL, a git address and an inline object all have a colon.
            let is_no_path = written.contains(':') || written.starts_with("github.com/");
            if path.is_dir() {
                visit(&path, found)?;
            } else if !path.exists() && !is_no_path {
                let problem = Problem::at(entry.span, format!("{} does not exist", path.display()));
                return Err(source.explain(problem.fix("give the path relative to this file")));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bases_are_followed_once_and_one_that_is_missing_is_refused_at_its_line() {
        let root = tempfile::tempdir().unwrap();
        let root = resolved(root.path());
        let write = |folder: &str, text: &str| {
            std::fs::create_dir_all(root.join(folder)).unwrap();
            std::fs::write(root.join(folder).join("kustomization.yaml"), text).unwrap();
        };
        write("overlay", "resources: [inner, 'https://example.test/a.yaml']\nbases:\n");
        write("overlay/inner", "components: [../../base]");
        write("base", "resources: [../overlay]");
        assert_eq!(folders(&root.join("overlay")).unwrap(), [root.join("base"), root.join("overlay")]);

        write("base", "resources:\n  - absent.yaml");
        let Invalid(refusal) = folders(&root.join("overlay")).unwrap_err();
        assert!(refusal.contains("base/kustomization.yaml:2:5") && refusal.contains("does not exist"), "{refusal}");
    }
}
