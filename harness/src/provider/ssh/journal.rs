//! The program that keeps a machine's journal of changes. Its source is in node/journal.

use super::lock;
use crate::machine::File;

const MODULES: &[(&str, &str)] = &[
    ("__main__", include_str!("../../../node/journal/__main__.py")),
    ("comparison", include_str!("../../../node/journal/comparison.py")),
    ("entries", include_str!("../../../node/journal/entries.py")),
    ("files", include_str!("../../../node/journal/files.py")),
    ("kernel", include_str!("../../../node/journal/kernel.py")),
    ("packages", include_str!("../../../node/journal/packages.py")),
    ("services", include_str!("../../../node/journal/services.py")),
    ("system", include_str!("../../../node/journal/system.py")),
];

/// It lies in the lock's folder, so it is still there when all else has been removed.
pub fn files() -> Vec<File> {
    MODULES.iter().map(|(name, source)| File::text(format!("{}/journal/{name}.py", lock::FOLDER), *source)).collect()
}

pub fn command(action: &str, arguments: &[impl AsRef<str>]) -> Vec<String> {
    let start = ["python3", "-IS", &format!("{}/journal", lock::FOLDER), action].map(String::from);
    start.into_iter().chain(arguments.iter().map(|word| word.as_ref().to_owned())).collect()
}
