//! Has Vagrant download the boxes that it lacks.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hopcheck_core::values::is_url;
use tempfile::NamedTempFile;

use super::host::{Hypervisor, LOCAL_BOX, run, vagrant};
use crate::fetch::Missing;
use crate::provider::Fetching;

const FOLDER: &str = "vagrant-boxes";

/// Returns once Vagrant has a box of this name. If it has none, it gets it from `url`, or else from its catalogue.
pub(super) async fn fetch(hypervisor: Hypervisor, name: &str, url: Option<&str>, fetching: Fetching<'_>) -> Result<()> {
    let Fetching { store, egress, tell } = fetching;
    ensure!(!is_url(name), "`box` takes a name; give the address as `box-url`");
    let _lock = store.cache.lock(FOLDER).await?;
    let listed = run(vagrant().args(["box", "list"]).current_dir(store.cache.path(FOLDER))).await?;
    let is_it = |line: &str| {
        line.split_once('(').is_some_and(|(found, rest)| found.trim() == name && rest.starts_with(hypervisor.name()))
    };
    if listed.lines().any(is_it) {
        return Ok(());
    }
    let title = format!("the {} box {name}", hypervisor.name());
    match (name == LOCAL_BOX && url.is_none(), store.offline) {
        (true, false) => {
            bail!("Vagrant lacks {title}; build it with `hopcheck build-box`, or give the cluster another `box`")
        }
        (true, true) => return Err(Missing { place: title, origin: "`hopcheck build-box` builds it".into() }.into()),
        (false, true) => return Err(Missing { place: title, origin: "`vagrant box add` gets it".into() }.into()),
        (false, false) => tell(&format!("downloading {title} (first use only)")),
    }
    let mut add = vagrant();
    add.args(["box", "add", "--provider", hypervisor.name()]).current_dir(store.cache.path(FOLDER));
    add.envs(egress.variables(&[]));
    let authorities = egress.ca.as_deref().map(with_those_of_the_system).transpose()?;
    if let Some(file) = &authorities {
        add.arg("--cacert").arg(file.path());
    }
    let advice = match url {
        Some(url) => {
            add.args(["--name", name, "--", &store.downloader.rewritten(url)]);
            "check `box-url`; if that is a catalogue, `box` must be the name in it"
        }
        None => {
            add.args(["--", name]);
            "HashiCorp's catalogue closes with 2026, so give the box's own address as `box-url`"
        }
    };
    run(&mut add).await.map(drop).with_context(|| format!("cannot get {title} ({advice})"))
}

/// Writes a bundle of certificate authorities for curl, which would trust the given ones alone.
fn with_those_of_the_system(given: &str) -> Result<NamedTempFile> {
    let mut bundle = NamedTempFile::new()?;
    writeln!(bundle, "{given}")?;
    for certificate in rustls_native_certs::load_native_certs().certs {
        let lines: Vec<_> = certificate.chunks(48).map(|bytes| BASE64_STANDARD.encode(bytes)).collect();
        writeln!(bundle, "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----", lines.join("\n"))?;
    }
    Ok(bundle)
}
