//! `doctor`, and the quick part of it that every run does.

use std::path::Path;

use anyhow::{Result, bail};
use hopcheck_core::base::ProviderName;
use hopcheck_core::scenario::Cell;

use super::sources::Sources;
use super::{Exit, print, warn};
use crate::environment::Environment;
use crate::provider::docker::Engine;
use crate::provider::doctor::{self, Finding, Grade};

fn show(findings: impl IntoIterator<Item = Finding>, is_broken: &mut bool) {
    for Finding { grade, what, fix } in findings {
        *is_broken |= grade == Grade::Broken;
        print(&match grade {
            Grade::Fine => format!("ok    {what}"),
            Grade::Doubtful => format!("warn  {what}\n      fix: {fix}"),
            Grade::Broken => format!("FAIL  {what}\n      fix: {fix}"),
        });
    }
}

pub async fn execute(sources: &Sources) -> Result<Exit> {
    let (environment, mut is_broken) = (sources.environment(&[]).await?, false);
    // A second attempt says why the first failed.
    let engine = if let Some(engine) = &environment.docker { Ok(engine.clone()) } else { Engine::connect().await };
    match engine {
        Err(error) => {
            let (what, fix) = (
                format!("no Docker engine answers: {}", error.root_cause()),
                "start one, join the docker group, or set DOCKER_HOST",
            );
            show([Finding::new(false, Grade::Broken, what, fix)], &mut is_broken)
        }
        Ok(engine) => {
            show(doctor::of_engine(&engine), &mut is_broken);
            let tell = |doing: &str| environment.console.progress(doing);
            let findings = match engine
                .node_image(environment.node_base.as_deref(), &environment.store, &environment.egress, &tell)
                .await
            {
                Ok(image) => doctor::of_kernel(&engine, &image).await,
                Err(error) => vec![Finding::new(
                    false,
                    Grade::Broken,
                    format!("{error:#}"),
                    "let the host reach Debian's packages, or give --node-base",
                )],
            };
            show(findings, &mut is_broken);
        }
    }
    show(doctor::of_space("the cache", &environment.store.cache.path(""), 5), &mut is_broken);
    show(doctor::of_vms().await, &mut is_broken);
    Ok(if is_broken { Exit::Error } else { Exit::Success })
}

pub fn before_a_run(cells: &[Cell], environment: &Environment, folder: &Path) -> Result<()> {
    let in_containers =
        cells.iter().map(|cell| &cell.scenario.cluster).filter(|spec| spec.provider == ProviderName::Docker);
    let mut findings = Vec::from_iter(doctor::of_space("the run's folder", folder, 1));
    if let Some((engine, nodes)) =
        environment.docker.as_ref().zip(in_containers.map(|spec| spec.node_names().count()).max())
    {
        findings.extend(doctor::of_engine(engine).into_iter().chain(doctor::of_inotify_here(engine, nodes)));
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
