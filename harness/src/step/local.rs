//! `local`: a command on the host, which reaches the cluster through a port on the host's loopback.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::last_lines;
use hopcheck_core::history::{CommandError, Done, Ending, Failure, Statement, Stop};
use hopcheck_core::scenario::step::Local;
use hopcheck_core::yaml::to_yaml;
use serde_json::json;
use tokio::net::TcpListener;

use super::Context;
use crate::cluster::{HostAccess, kubeconfig};
use crate::machine::host::{self, Bounded};
use crate::machine::{HOST, Invocation};

/// How long a server may take to hand over its kubeconfig.
const KUBECONFIG_DEADLINE: Duration = Duration::from_secs(60);

pub async fn perform(context: Context<'_>, step: &Local, limit: Duration) -> Done {
    if !context.environment.allows_local {
        return Err(Stop::broken("a `local` step needs --allow-local"));
    }
    let limit = context.session.history().time_scale.of(limit);
    if let Some(access) = context.session.host_access() {
        context.session.waiter.doing("the command had not ended");
        return judge(step, run(context, step, &own_kubeconfig(access)?, limit).await?, limit);
    }
    let nodes = context.nodes()?;
    let listener = kubeconfig::listen().await?;
    let folder = tempfile::tempdir().context("cannot make a folder for the kubeconfig")?;
    let file = context.within(KUBECONFIG_DEADLINE, write_kubeconfig(context, &listener, folder.path())).await?;

    context.session.waiter.doing("the command had not ended");
    let ended = tokio::select! {
        ended = run(context, step, file.path().as_os_str(), limit) => ended?,
        error = kubeconfig::forward(listener, || nodes.ways_to_the_api()) => return Err(error.into()),
    };
    judge(step, ended, limit)
}

/// The value of KUBECONFIG for an external cluster. The first file of a list chooses the context.
fn own_kubeconfig(access: &HostAccess) -> Result<OsString> {
    let context = &access.context;
    if context.is_current() {
        return Ok(context.file.clone().into());
    }
    let choice = access.scratch().join("context.yaml");
    std::fs::write(&choice, to_yaml(&json!({"apiVersion": "v1", "kind": "Config", "current-context": context.name}))?)?;
    Ok(std::env::join_paths([&choice, &context.file])?)
}

/// Only this user can read the file, and it is removed when it is dropped.
async fn write_kubeconfig(
    context: Context<'_>,
    listener: &TcpListener,
    folder: &Path,
) -> Done<tempfile::NamedTempFile> {
    context.session.waiter.doing("no server had handed over its kubeconfig");
    let server = context.nodes()?.first_server().node;
    let write = async {
        let config = kubeconfig::for_host(&server, listener.local_addr()?).await?;
        context.environment.redactor.learn(config.text("/users/0/user/client-key-data"));
        let file = tempfile::NamedTempFile::with_prefix_in("kubeconfig-", folder)?;
        std::fs::write(&file, to_yaml(&config)?)?;
        anyhow::Ok(file)
    };
    Ok(write.await.context("cannot write the kubeconfig")?)
}

async fn run(context: Context<'_>, step: &Local, kubeconfig: &OsStr, limit: Duration) -> Result<Bounded> {
    let argv = &step.run.0;
    let mut command = host::tied(&argv[0]);
    command.args(&argv[1..]).current_dir(context.cell.beside(".", step.run.span)).env("KUBECONFIG", kubeconfig);
    let mut is_late = false;
    let running = async {
        let ended = host::run_bounded(&mut command, limit).await?;
        is_late = ended.is_late;
        Ok(ended.output)
    };
    let output = Invocation::typed(HOST, argv, false).output(running).await?;
    Ok(Bounded { output, is_late })
}

/// No failure quotes the command, or `fails` and a bug's `error` would find its words there.
fn judge(step: &Local, Bounded { output, is_late }: Bounded, limit: Duration) -> Done {
    let printed = output.both();
    let (flaw, expected) = if is_late {
        (format!("after {}, the command had not ended", humantime::format_duration(limit)), None)
    } else if output.code != i64::from(step.exit) {
        (format!("the command exited {} on the host, not {}", output.code, step.exit), None)
    } else if let Some(pattern) = step.output.as_ref().filter(|pattern| !pattern.matches(&printed)) {
        let expected = Statement::Expected(format!("the output '{pattern}'"));
        ("the command did not print what it must on the host".into(), Some(expected))
    } else {
        return Ok(());
    };
    let seen = format!("{flaw}\n{}", last_lines(&printed, 20)).trim_end().to_owned();
    let failure = Failure::of([Statement::Seen(seen)].into_iter().chain(expected));
    let ending = Ending::Exited { code: output.code, output: printed };
    let command = CommandError { name: "local".into(), place: HOST.into(), ending };
    Err(Stop::Failed(Failure { command: Some(Box::new(command)), ..failure }))
}
