//! `helm`: the real Helm, run on the first server, so that the user's own Helm state is never touched.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use hopcheck_core::base::text::last_lines;
use hopcheck_core::check::Answer;
use hopcheck_core::history::{Done, Failure, Stop, Suspect};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::Helm;
use hopcheck_core::values::Document;
use hopcheck_core::yaml::{Source, Spanned, manifest, to_json};
use serde_json::Value;

use super::{Context, commands};
use crate::cluster::KUBECONFIG;
use crate::environment::Environment;
use crate::fetch::Artifact;
use crate::fetch::chart::{self, Chart};
use crate::machine::{File, Output};

const PROGRAM: &str = "/usr/local/bin/helm";
const UNINSTALL: &str = "uninstall";

/// One release, and how Helm is to treat it.
pub struct Call<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    pub hooks: bool,
    pub wait: bool,
    pub within: Duration,
}

pub async fn perform(context: Context<'_>, step: &Helm, within: Duration) -> Done {
    let namespace = step.namespace.as_ref().map_or("default", |name| &name.0);
    let call = Call { release: &step.release.0, namespace, hooks: step.hooks, wait: step.wait, within };
    let mut arguments = match Chart::of_helm(step) {
        Some(chart) => call.upgrade(stage(context, &chart, None, &step.values).await?),
        None if step.uninstall => vec![UNINSTALL.into(), call.release.into()],
        None => vec!["rollback".into(), call.release.into(), step.rollback.unwrap_or_default().to_string()],
    };
    arguments.extend(step.args.iter().map(|argument| argument.0.clone()));
    call.run(context, arguments).await?;
    if step.uninstall { prove_uninstalled(context, &call).await } else { Ok(()) }
}

/// The release may keep its history, and must be in no other state than `uninstalled`.
async fn prove_uninstalled(context: Context<'_>, call: &Call<'_>) -> Done {
    let namespace = format!("--namespace={}", call.namespace);
    let filter = format!("--filter=^{}$", regex::escape(call.release));
    let list = ["list", "--short", "--deployed", "--failed", "--pending", "--uninstalling", &namespace, &filter];
    match helm(context, &list.map(String::from)).await? {
        Output { code: 0, stdout, .. } if stdout.trim().is_empty() => Ok(()),
        Output { code: 0, .. } => Err(Stop::failed(format!("Helm still lists the release {}", call.release))),
        output => Err(Stop::broken(format!("Helm cannot list its releases: {}", last_lines(&output.both(), 12)))),
    }
}

/// Copies a chart and its values to the server, and returns the arguments that name them there.
pub async fn stage(
    context: Context<'_>,
    chart: &Chart,
    defaults: Option<Value>,
    documents: &[Spanned<Document>],
) -> Done<Vec<String>> {
    let Context { cell, environment, .. } = context;
    let nodes = context.nodes()?;
    let folder = format!("/var/lib/hopcheck/charts/{:08x}", fastrand::u32(..));
    let source = chart.fetch(cell, &environment.store, &environment.egress).await?;
    let target = format!("{folder}/{}", if source.is_dir() { "chart" } else { "chart.tgz" });
    let mut files = Vec::new();
    gather(&source, &target, &mut files).with_context(|| format!("cannot read the chart {}", source.display()))?;
    let mut arguments = vec![target];
    let defaults = defaults.map(|values| Spanned::from(Document::Inline(values)));
    for (index, document) in defaults.iter().chain(documents).enumerate() {
        let path = format!("{folder}/values-{index}.yaml");
        arguments.push(format!("--values={path}"));
        let text = values(cell, environment, document).await?;
        // Only the values that hopcheck made up are generated configuration.
        files.push(if index == 0 && defaults.is_some() { File::config(path, text) } else { File::text(path, text) });
    }
    nodes.first_server().node.upload(files).await?;
    Ok(arguments)
}

/// The text of a document of values. Those whose names say that they are secret are removed from then on.
pub async fn values(cell: &Cell, environment: &Environment, document: &Spanned<Document>) -> Result<String> {
    let source = match &document.value {
        Document::Inline(values) => Source::new("values", &to_json(values)),
        Document::Path(file) => Source::read(&cell.beside(file, document.span))?,
        Document::Url(url) => Source::read(&environment.store.fetch(&Artifact::web(url)).await?)?,
    };
    manifest::documents(&source, &mut Vec::new())?
        .iter()
        .for_each(|values| environment.redactor.learn_named_in(values));
    Ok(source.text)
}

/// Adds the file, or all that the folder holds, to `files`.
fn gather(source: &Path, target: &str, files: &mut Vec<File>) -> std::io::Result<()> {
    if !source.metadata()?.is_dir() {
        files.push(File::from_host(target, source.to_owned()));
        return Ok(());
    }
    for entry in source.read_dir()? {
        let entry = entry?;
        gather(&entry.path(), &format!("{target}/{}", entry.file_name().display()), files)?;
    }
    Ok(())
}

/// Runs Helm on the first server, which gets the program when it is first needed.
pub async fn helm(context: Context<'_>, arguments: &[String]) -> Done<Output> {
    let node = context.nodes()?.first_server().node;
    if node.output(&["test", "-x", PROGRAM]).await?.code != 0 {
        let store = &context.environment.store;
        let program = store.fetch_with_digest(&chart::helm_program(store.arch)).await?;
        node.upload(vec![File::shared_program(PROGRAM, program)]).await?;
    }
    let program = ["env", &commands::mark(context.session), PROGRAM, "--kubeconfig", KUBECONFIG].map(String::from);
    Ok(node.output(&[&program[..], arguments].concat()).await?)
}

impl Call<'_> {
    pub fn upgrade(&self, chart_and_values: Vec<String>) -> Vec<String> {
        ["upgrade", "--install", "--create-namespace", self.release]
            .map(String::from)
            .into_iter()
            .chain(chart_and_values)
            .collect()
    }

    /// Runs Helm, and gives up on it once what it waits for is hopeless.
    pub async fn run(&self, context: Context<'_>, mut arguments: Vec<String>) -> Done {
        let options = [
            format!("--namespace={}", self.namespace),
            format!("--timeout={}s", context.session.history().time_scale.of(self.within).as_secs().max(1)),
            format!("--wait={}", self.wait),
            format!("--no-hooks={}", !self.hooks),
        ];
        arguments.splice(1..1, options);
        let suspects = vec![Suspect::Release {
            namespace: self.namespace.into(),
            name: self.release.into(),
            // An uninstall does not wait for its workloads to be well.
            with_workloads: self.wait && arguments[0] != UNINSTALL,
        }];
        let waiting = Answer::pending(format!("Helm was still waiting for the release {}", self.release))
            .waiting_on(suspects.clone());
        tokio::select! {
            output = helm(context, &arguments) => match output? {
                Output { code: 0, .. } => Ok(()),
                output => Err(Stop::Failed(Failure::new(last_lines(&output.both(), 12)).suspecting(suspects))),
            },
            hopeless = context.session.until_recorded(|_| waiting.clone()) => hopeless,
        }
    }
}
