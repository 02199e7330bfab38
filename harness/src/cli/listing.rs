//! `check` and `list`. Neither keeps its cells, so that the largest matrix fits in little memory.

use anyhow::Result;
use hopcheck_core::base::text::counted;
use indexmap::IndexSet;

use super::hosts::HostsFlag;
use super::selection::Selection;
use super::session::verify_external;
use super::share::Share;
use super::{Exit, print, warn};

pub fn check(selection: &Selection, hosts: &HostsFlag) -> Result<Exit> {
    let backends = hosts.backends()?;
    let mut verified = Ok(());
    // What would change on the user's machines depends only on the provider and the distro.
    let mut kinds = Vec::new();
    let mut count = 0;
    let mut warnings = IndexSet::new();
    let of_files = selection.in_batches(|cells| {
        count += cells.len();
        warnings.extend(hopcheck_core::scenario::warnings(&cells));
        if verified.is_ok() {
            verified = verify_external(&cells, hosts).and_then(|()| backends.verify(&cells));
        }
        for kind in cells.iter().map(|cell| (cell.scenario.cluster.provider, cell.scenario.cluster.distro)) {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
    })?;
    verified?;
    let Some(of_files) = of_files else { return Ok(Exit::NothingRan) };
    warnings.extend(of_files);
    warnings.iter().for_each(|warning| warn(warning));
    for (provider, distro) in kinds {
        if let Some(changes) = backends.get(provider).changes(crate::distro::footprint(distro)) {
            print(&format!("{distro} changes these on each machine, and they are restored afterwards:\n{changes}"));
        }
    }
    print(&format!("{} valid", counted(count, "cell")));
    Ok(Exit::Success)
}

pub fn list(selection: &Selection, share: &Share) -> Result<Exit> {
    let mut ids = Vec::new();
    if selection.in_batches(|cells| ids.extend(cells.into_iter().map(|cell| cell.id)))?.is_none() {
        return Ok(Exit::NothingRan);
    }
    let Some(portion) = share.among(ids, |id| id)? else { return Ok(Exit::NothingRan) };
    if !portion.cells.is_empty() {
        print(&portion.cells.iter().map(|id| id.replace('\n', "\\n")).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Success)
}
