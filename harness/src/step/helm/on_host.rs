//! Helm for an external cluster. It runs on the host, with a home of its own, and sees none of the user's Helm settings.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use hopcheck_core::history::{Done, Stop};

use crate::cluster::HostAccess;
use crate::fetch::chart;
use crate::machine::{HOST, Invocation, Output, host};
use crate::step::Context;

/// Writes a chart's values where Helm can read them, and returns the arguments that name the chart and those files.
pub fn stage(access: &HostAccess, chart: &Path, values: Vec<String>) -> Result<Vec<String>> {
    let mut arguments = vec![std::path::absolute(chart)?.display().to_string()];
    for text in values {
        let path = access.scratch().join(format!("values-{:08x}.yaml", fastrand::u32(..)));
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        arguments.push(format!("--values={}", path.display()));
    }
    Ok(arguments)
}

pub async fn helm(context: Context<'_>, access: &HostAccess, arguments: &[String]) -> Done<Output> {
    if !context.environment.allows_local && arguments.iter().any(|word| word.starts_with("--post-renderer")) {
        return Err(Stop::broken("Helm would run a post-renderer on this machine, which needs --allow-local"));
    }
    if let Some(flag) = arguments.iter().find(|word| word.starts_with("--kube") && !word.starts_with("--kube-version"))
    {
        return Err(Stop::broken(format!("`{flag}` would lead Helm away from the scenario's cluster")));
    }
    let program = program(context, access).await?;
    let mut command = host::tied(&program);
    command.arg("--kubeconfig").arg(&access.context.file).arg(format!("--kube-context={}", access.context.name));
    command.args(arguments).current_dir(access.scratch());
    // One of these could name another server, in spite of the flags.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HELM_")) {
        command.env_remove(name);
    }
    for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"] {
        command.env(name, access.scratch().join(name));
    }
    // The step keeps the deadline.
    let running = async { Ok(host::run_bounded(&mut command, Duration::MAX).await?.output) };
    Ok(Invocation::new(HOST, "helm", arguments).output(running).await?)
}

/// The file in the cache or in an artifact folder need not be executable, so a copy is.
async fn program(context: Context<'_>, access: &HostAccess) -> Result<String> {
    let (store, program) = (&context.environment.store, access.scratch().join("helm"));
    if !program.exists() {
        std::fs::copy(store.fetch(&chart::helm_program(store.arch)).await?, &program).context("cannot copy Helm")?;
        std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700))?;
    }
    Ok(program.display().to_string())
}
