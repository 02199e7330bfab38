//! Which of RKE2's image archives a node needs. Its scripts/build-images says what each one holds.

use crate::distro::{Release, Settings, Site};

/// From this minor line on, Traefik is the usual ingress and is in the core archive, in place of ingress-nginx.
const FIRST_LINE_WITH_TRAEFIK: (u32, u32) = (1, 36);

/// What each archive's name has after `rke2-images`. The one with nothing there holds the core and Canal.
pub fn parts(release: &Release, settings: &Settings, site: &Site) -> Vec<String> {
    if release.commit.is_some() {
        return vec![String::new()];
    }
    let plugins = settings.words("cni");
    let mut parts = if plugins.is_empty() || plugins == ["canal"] {
        vec![String::new()]
    } else {
        [vec!["core".into()], plugins].concat()
    };
    parts.extend(other_ingress(release, settings, site).map(String::from));
    let clouds = settings.words("cloud-provider-name");
    parts.extend(clouds.iter().filter_map(|cloud| match cloud.as_str() {
        "rancher-vsphere" => Some("vsphere".into()),
        "harvester" => Some("harvester".into()),
        _ => None,
    }));
    parts.retain(|part| part != "none");
    parts.into_iter().map(|part| if part.is_empty() { part } else { format!("-{part}") }).collect()
}

/// The ingress controller that the node runs and that the core archive lacks, if there is one.
fn other_ingress(release: &Release, settings: &Settings, site: &Site) -> Option<&'static str> {
    let has_traefik = release.version.line() >= FIRST_LINE_WITH_TRAEFIK;
    let other = if has_traefik { "ingress-nginx" } else { "traefik" };
    let chosen = settings.words("ingress-controller");
    // A cluster that chose none keeps the one that it began with.
    let keeps_nginx =
        has_traefik && chosen.is_empty() && site.first_line.is_some_and(|line| line < FIRST_LINE_WITH_TRAEFIK);
    let is_disabled = settings.words("disable").contains(&format!("rke2-{other}"));
    ((keeps_nginx || chosen.iter().any(|name| name == other)) && !is_disabled).then_some(other)
}
