//! Everything that a cell needs from outside, fetched before any node exists.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use futures::{StreamExt, stream};
use hopcheck_core::base::Role;
use hopcheck_core::base::version::Wanted;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::cluster::{Addon, Datastore, Network};
use hopcheck_core::scenario::step::{Action, Method, OnFailure};
use hopcheck_core::values::Document;
use hopcheck_core::yaml::Spanned;
use indexmap::{IndexMap, IndexSet};

use super::tools;
use crate::cluster::NodeSupplies;
use crate::distro::{self, Distro, Image, Release, Settings, Site, cis, suc};
use crate::environment::Environment;
use crate::fetch::chart::{self, Chart};
use crate::fetch::{Artifact, Missing, Store};
use crate::step;

/// Programs that come in one package wait for each other, so there are fewer downloads at once than this.
const PARALLEL_FETCHES: usize = 10;

pub struct Needs {
    pub site: Site,
    pub node_image: String,
    pub supplies: NodeSupplies,
    /// Each version that the cell names, the cluster's first.
    pub releases: Vec<(Wanted, Release)>,
    pub has_charts: bool,
    /// What the nodes will lack, though a command names it.
    pub warnings: Vec<String>,
    /// The files of the cluster's first release.
    pub first_files: Vec<Artifact>,
    /// The files of its later releases, which `fetch_all` can get while the cluster starts.
    pub later_files: Vec<Artifact>,
}

/// Collects what `--offline` lacks, so that one message can list it all.
#[derive(Default)]
struct Lacking(BTreeSet<String>);

impl Lacking {
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(found) => Ok(Some(found)),
            Err(error) => {
                self.0.insert(error.downcast::<Missing>()?.to_string());
                Ok(None)
            }
        }
    }

    fn require_nothing(self) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        bail!(
            "--offline downloads nothing, and these are missing:\n  {}\nput them in the --artifacts folder, or run `hopcheck pull` with a network",
            Vec::from_iter(self.0).join("\n  ")
        )
    }
}

pub(super) fn site(cell: &Cell, environment: &Environment) -> Result<Site> {
    let cluster = &cell.scenario.cluster;
    let is_closed_by_default = cluster.distro.facts().is_isolated_by_default || environment.store.offline;
    let is_isolated = cluster.network.map_or(is_closed_by_default, |network| network == Network::Isolated);
    let datastore = cluster.datastore.as_deref();
    let datastore_endpoint =
        if let Some(Datastore::Address(address)) = datastore { Some(address.clone()) } else { None };
    Ok(Site {
        is_isolated,
        is_highly_available: cluster.servers > 1 || cell.adds_servers(),
        wants_etcd: datastore == Some(&Datastore::Etcd),
        datastore_endpoint,
        wants_storage: cluster.has_addon(Addon::Storage),
        install_env: cluster.install_env.value.clone(),
        first_line: None,
        secrets: distro::Secrets::new()?,
        restored_nodes: 0,
        registries: cluster.registries.clone(),
        has_selinux: cluster.selinux_mode().is_some(),
    })
}

/// Fetches what the cell needs to start. `tell` says when something slow begins.
pub async fn gather(cell: &Cell, environment: &Environment, tell: &(dyn Fn(&str) + Sync)) -> Result<Needs> {
    let spec = &cell.scenario.cluster;
    let store = &environment.store;
    let mut site = site(cell, environment)?;
    let actions = || cell.actions();
    let mut lacking = Lacking::default();

    let releases = releases(cell, environment, &mut lacking).await?;
    site.first_line = releases.first().map(|(_, release)| release.version.line());

    let distro = distro::new(spec.distro, site.clone())?;
    let (first_files, later_files) = release_files(cell, &*distro, &releases, store);
    let mut artifacts = [&first_files[..], if store.offline { &later_files } else { &[] }].concat();
    let uses_psp = releases.first().is_some_and(|(_, release)| cis::uses_psp(&release.version));
    let (of_steps, charts) = files_of_steps(cell, uses_psp, store);
    artifacts.extend(of_steps);

    let (files, node_image) =
        tokio::join!(fetch_each(&artifacts, store), super::hosting::node_image(cell, environment, tell));
    let node_image = lacking.note(node_image)?.unwrap_or_default();
    for file in files {
        lacking.note(file)?;
    }
    for chart in &charts {
        lacking.note(chart.fetch(cell, &environment.store, &environment.egress).await)?;
    }
    let mut names = spec.images.clone();
    let of_plans = images_of_plans(cell, environment, &releases, &mut lacking).await?;
    names.extend(of_plans.into_iter().filter(|_| site.is_isolated).map(Spanned::from));
    // A build's image may be in no registry.
    names.extend(images_of_builds(cell).filter(|_| !site.is_isolated).map(Spanned::from));
    if let Some(database) = spec.datastore.as_ref().and_then(|datastore| datastore.database()) {
        lacking.note(environment.engine()?.image_archive(&database.image(), store).await)?;
    }
    let mut images = IndexSet::new();
    for name in &names {
        images.extend(lacking.note(environment.image(cell, name).await)?);
    }
    let mut images_of_nodes = IndexMap::new();
    for name in spec.images_of_nodes() {
        let image = lacking.note(environment.image(cell, name).await)?;
        images_of_nodes.extend(image.map(|image| (name.value.clone(), image)));
    }
    for name in cell.images_of_hops() {
        lacking.note(environment.image(cell, name).await)?;
    }
    if site.is_isolated {
        // The scenario may bring these in an archive of its own, so one that is not found stops nothing.
        for image in images_of_applied_controllers(cell, environment).await {
            images.extend(environment.engine()?.image_archive(&image, store).await.ok().map(Image::Archive));
        }
    }

    lacking.require_nothing()?;
    let named_tools = distro.tools(store.arch).into_iter().filter(|tool| tools::is_named(cell, tool));
    let (tools, warnings) = tools::fetch(named_tools.collect(), store).await;
    let needs_python = site.wants_storage || actions().any(|action| matches!(action, Action::Webhook(_)));
    let supplies = NodeSupplies {
        is_isolated: site.is_isolated,
        images: images.into_iter().collect(),
        images_of_nodes,
        needs_python,
        tools,
        releases: releases.clone(),
    };
    Ok(Needs {
        site,
        node_image,
        supplies,
        releases,
        has_charts: !charts.is_empty(),
        warnings,
        first_files,
        later_files,
    })
}

/// Fetches what the steps on an external cluster read, as far as that is known before its version is.
pub async fn gather_for_external(cell: &Cell, environment: &Environment) -> Result<Vec<(Wanted, Release)>> {
    let store = &environment.store;
    let mut lacking = Lacking::default();
    let releases = releases(cell, environment, &mut lacking).await?;
    let (artifacts, charts) = files_of_steps(cell, false, store);
    for file in fetch_each(&artifacts, store).await {
        lacking.note(file)?;
    }
    for chart in &charts {
        lacking.note(chart.fetch(cell, store, &environment.egress).await)?;
    }
    lacking.require_nothing().map(|()| releases)
}

/// Settles each version that the cell installs or compares with, the cluster's first.
async fn releases(cell: &Cell, environment: &Environment, lacking: &mut Lacking) -> Result<Vec<(Wanted, Release)>> {
    let compared = cell.checks().filter_map(|check| check.check().version());
    let mut releases = Vec::new();
    for wanted in cell.installed_versions().chain(compared.filter(|wanted| !matches!(wanted.value, Wanted::Exact(_)))) {
        let release = lacking.note(environment.release(cell, wanted).await)?;
        releases.extend(release.map(|release| (wanted.value.clone(), release)));
    }
    Ok(releases)
}

/// The documents that the steps name by URL and Helm if they need it, and then their charts.
fn files_of_steps(cell: &Cell, uses_psp: bool, store: &Store) -> (Vec<Artifact>, Vec<Chart>) {
    let mut artifacts = Vec::new();
    for document in cell.actions().flat_map(|action| action.manifests().chain(action.values())) {
        if let Document::Url(url) = &document.value {
            artifacts.push(Artifact::web(url));
        }
    }
    let charts: Vec<_> = cell.actions().flat_map(|action| charts_of(action, uses_psp)).flatten().collect();
    if !charts.is_empty() {
        artifacts.push(chart::helm_program(store.arch));
    }
    (artifacts, charts)
}

/// The files of the releases that the cluster starts with, and then those that only its steps need.
fn release_files(
    cell: &Cell,
    distro: &dyn Distro,
    releases: &[(Wanted, Release)],
    store: &Store,
) -> (Vec<Artifact>, Vec<Artifact>) {
    let spec = &cell.scenario.cluster;
    let files_of = |wanted: &Wanted, settings: &Settings| {
        let release = releases.iter().find(|(known, _)| known == wanted);
        release.map_or(Vec::new(), |(_, release)| distro.artifacts(release, Role::Server, settings, store))
    };
    let mut settings = Settings::of_node(spec, "server-1", Role::Server);
    let first: Vec<_> = spec.versions().flat_map(|wanted| files_of(wanted, &settings)).collect();
    let mut later = Vec::new();
    for action in cell.actions() {
        if let Action::Upgrade(upgrade) = action {
            settings.merge(&upgrade.config, &upgrade.args, None);
        }
        later.extend(action.versions().iter().flat_map(|wanted| files_of(wanted, &settings)));
    }
    (first, later)
}

/// The images of the builds that Plans install.
fn images_of_builds(cell: &Cell) -> impl Iterator<Item = String> {
    let targets = cell.actions().filter(|action| is_by_plans(action)).flat_map(Action::versions);
    targets.filter_map(|to| if let Wanted::Image(image) = &to.value { Some(image.clone()) } else { None })
}

async fn fetch_each(artifacts: &[Artifact], store: &Store) -> Vec<Result<PathBuf>> {
    stream::iter(artifacts.iter().map(|artifact| store.fetch(artifact)).collect::<Vec<_>>())
        .buffered(PARALLEL_FETCHES)
        .collect()
        .await
}

pub async fn fetch_all(artifacts: &[Artifact], store: &Store) -> Result<()> {
    fetch_each(artifacts, store).await.into_iter().try_for_each(|file| file.map(drop))
}

pub(super) fn charts_of(action: &Action, uses_psp: bool) -> [Option<Chart>; 2] {
    match action {
        Action::Helm(helm) => [Chart::of_helm(helm), None],
        Action::Rancher(rancher) => [Some(Chart::of_rancher(rancher)), Chart::of_cert_manager(rancher, uses_psp)],
        _ => [None, None],
    }
}

/// The images of a controller that `apply` installs for a hop by Plans.
async fn images_of_applied_controllers(cell: &Cell, environment: &Environment) -> BTreeSet<String> {
    let mut images = BTreeSet::new();
    for action in cell.actions().filter(|_| cell.actions().any(is_by_plans)) {
        let Action::Apply(documents) = action else { continue };
        let objects = step::load(cell, environment, documents).await.unwrap_or_default();
        if objects.iter().any(suc::is_controller) {
            images.extend(suc::images_in(&objects));
        }
    }
    images
}

fn is_by_plans(action: &Action) -> bool {
    matches!(action, Action::Upgrade(upgrade) if upgrade.method == Method::Suc)
}

/// Fetches the controller's manifests, and names the images that it and the generated Plans run.
async fn images_of_plans(
    cell: &Cell,
    environment: &Environment,
    releases: &[(Wanted, Release)],
    lacking: &mut Lacking,
) -> Result<BTreeSet<String>> {
    let mut images = BTreeSet::new();
    let mut has_controller = false;
    for (_, step) in cell.steps() {
        let action = &step.action;
        let by_plans = if let Action::Upgrade(upgrade) = action {
            Some(upgrade).filter(|upgrade| upgrade.method == Method::Suc)
        } else {
            None
        };
        if let Action::Apply(documents) = action {
            let objects = lacking.note(step::load(cell, environment, documents).await)?.unwrap_or_default();
            has_controller |= objects.iter().any(suc::is_controller);
        }
        if action.controller().is_some() || (by_plans.is_some() && !has_controller) {
            let Some((_, first)) = releases.first() else { continue };
            let assets = step::controller_assets(action.controller(), &first.version)?;
            for file in fetch_each(&assets, &environment.store).await {
                lacking.note(file)?;
            }
            let manifests = lacking.note(step::controller_manifests(cell, environment, action.controller()).await)?;
            images.extend(suc::images_in(&manifests.unwrap_or_default()));
            has_controller = true;
        }
        for to in by_plans.iter().filter(|upgrade| upgrade.plans.is_empty()).flat_map(|upgrade| upgrade.to.iter()) {
            let release = releases.iter().find(|(wanted, _)| *wanted == to.value);
            images.extend(release.map(|(_, release)| suc::tagged_upgrade_image(cell.scenario.cluster.distro, release)));
        }
    }
    Ok(images)
}

impl Needs {
    /// The releases that some node starts with, the oldest minor first, and then the others.
    pub fn starting_and_later(&self, cell: &Cell) -> [Vec<&(Wanted, Release)>; 2] {
        let is_first = |wanted: &Wanted| cell.scenario.cluster.starting_versions().any(|first| first == wanted);
        let (mut starting, later): (Vec<_>, Vec<_>) = self.releases.iter().partition(|(wanted, _)| is_first(wanted));
        starting.sort_by_key(|(_, release)| release.version.line());
        [starting, later]
    }

    /// Why the cell would test nothing, where that is plain before it starts.
    pub fn idle_hop(&self, cell: &Cell) -> Option<String> {
        let release =
            |wanted: &Wanted| self.releases.iter().find(|(known, _)| known == wanted).map(|(_, release)| release);
        let mut everywhere = release(cell.scenario.cluster.version.as_ref()?)?;
        if cell.scenario.cluster.versions().any(|wanted| release(wanted) != Some(everywhere)) {
            return None;
        }
        for (_, step) in cell.steps() {
            match &step.action {
                Action::Upgrade(upgrade)
                    if upgrade.nodes.is_empty()
                        && upgrade.method != Method::Replace
                        && matches!(step.on_failure, OnFailure::Stop) =>
                {
                    for to in upgrade.to.iter() {
                        let next = release(to)?;
                        if next == everywhere && !upgrade.changes_settings() {
                            return Some(format!("the hop to {} would change nothing", next.version));
                        }
                        everywhere = next;
                    }
                }
                // From here the nodes may differ, and the step itself will tell.
                Action::Upgrade(_) | Action::Join(_) | Action::Rollback(_) => return None,
                _ => {}
            }
        }
        None
    }
}
