//! `doctor`, and the quick part of it that every run does.

use std::path::Path;

use anyhow::{Result, bail};
use hopcheck_core::base::ProviderName;
use hopcheck_core::scenario::Cell;

use super::sources::Sources;
use super::{Exit, print, warn};
use crate::provider::doctor::{self, Finding, Grade};
use crate::provider::{Backends, Fetching};

pub async fn execute(sources: &Sources) -> Result<Exit> {
    let environment = sources.environment(&[]).await?;
    let tell = |doing: &str| environment.console.progress(doing);
    let fetching = Fetching { store: &environment.store, egress: &environment.egress, tell: &tell };
    let mut is_broken = false;
    let mut show = |Finding { grade, what, fix }| {
        is_broken |= grade == Grade::Broken;
        print(&match grade {
            Grade::Fine => format!("ok    {what}"),
            Grade::Doubtful => format!("warn  {what}\n      fix: {fix}"),
            Grade::Broken => format!("FAIL  {what}\n      fix: {fix}"),
        });
    };
    // With a hosts file, the question is whether its machines will do.
    if sources.hosts.hosts.is_some() {
        for backend in environment.backends.iter().filter(|backend| backend.name().has_pool()) {
            backend.examine(fetching, &mut show).await;
        }
        return Ok(if is_broken { Exit::Error } else { Exit::Success });
    }
    // What most runs need comes first: the default provider, and room for the cache.
    let usual = ProviderName::default();
    environment.backends.get(usual).examine(fetching, &mut show).await;
    if let Some(finding) = doctor::of_space("the cache", &environment.store.cache.path(""), 5) {
        show(finding);
    }
    for backend in environment.backends.iter().filter(|backend| backend.name() != usual) {
        backend.examine(fetching, &mut show).await;
    }
    Ok(if is_broken { Exit::Error } else { Exit::Success })
}

/// Warns of what may make these cells fail, and refuses a run that cannot work.
pub fn before_a_run(cells: &[Cell], backends: &Backends, folder: &Path) -> Result<()> {
    let mut findings = Vec::from_iter(doctor::of_space("the run's folder", folder, 1));
    for backend in backends.iter() {
        let specs = cells.iter().map(|cell| &cell.scenario.cluster).filter(|spec| spec.provider == backend.name());
        if let Some(most_nodes) = specs.filter(|spec| !spec.is_external()).map(|spec| spec.node_names().count()).max() {
            findings.extend(backend.examine_quickly(most_nodes));
        }
    }
    for Finding { grade, what, fix } in findings {
        match grade {
            Grade::Fine => {}
            Grade::Doubtful => warn(&format!("{what}; {fix}")),
            Grade::Broken => bail!("{what}; {fix}"),
        }
    }
    Ok(())
}
