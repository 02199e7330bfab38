//! `exec`: a command on nodes, or in pods.

use std::time::Duration;

use futures::TryFutureExt;
use hopcheck_core::base::object::Object;
use hopcheck_core::base::text::last_lines;
use hopcheck_core::history::{CommandError, Done, Ending, Failure, KindName, Statement, Stop};
use hopcheck_core::scenario::step::Exec;
use serde_json::Value;

use super::{Context, commands};
use crate::cluster::Session;
use crate::machine::{Invocation, Output};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// No failure quotes the command, or `fails` and a bug's `error` would find its words there.
const NOT_ENDED: &str = "the command had not ended";

pub async fn perform(context: Context<'_>, step: &Exec) -> Done {
    let waiter = context.session.waiter;
    waiter.doing(NOT_ENDED);
    loop {
        let done = if is_in_pods(step) { in_pods(context, step).await } else { on_nodes(context, step).await };
        match done {
            Err(Stop::Failed(failure)) if step.retry => waiter.doing(failure.happened()),
            done => return done,
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

pub fn is_in_pods(step: &Exec) -> bool {
    step.pod.is_some() || step.selector.is_some()
}

async fn on_nodes(context: Context<'_>, step: &Exec) -> Done {
    let nodes = context.nodes()?;
    let members = if step.nodes.is_empty() { vec![nodes.first_server()] } else { nodes.select(&step.nodes)? };
    let command = [&["env".to_owned(), commands::mark(context.session)], &step.run.0[..]].concat();
    for member in members {
        judge(step, "on", member.name(), &member.node.output(&command).await?)?;
    }
    Ok(())
}

async fn in_pods(context: Context<'_>, step: &Exec) -> Done {
    let session = context.session;
    let chosen = if step.nodes.is_empty() { None } else { Some(context.nodes()?.select(&step.nodes)?) };
    let kind = KindName::new("Pod", Some("v1"));
    let (_, mut pods) =
        session.find(&kind, step.pod.as_deref(), step.selector.as_ref(), step.namespace.as_deref()).await?;
    if let Some(members) = chosen {
        pods.retain(|pod| members.iter().any(|member| member.hostname == pod.text("/spec/nodeName")));
    }
    if pods.is_empty() {
        return Err(Stop::failed("none of the selected pods is on the chosen nodes"));
    }
    session.waiter.doing(NOT_ENDED);
    for pod in &pods {
        judge(step, "in", &pod.title(), &run_in_pod(session, step, pod).await?)?;
    }
    Ok(())
}

/// A pod that takes no command says something of the cluster, so that is a failure, which `retry` tries again.
async fn run_in_pod(session: &Session<'_>, step: &Exec, pod: &Value) -> Done<Output> {
    let running = session.api().exec(pod, step.container.as_deref(), &step.run.0).map_err(anyhow::Error::msg);
    let output = Invocation::of_program(&pod.title(), &step.run.0).output(running).await;
    output.map_err(|error| {
        let failure = Failure::from(error);
        match failure.command.as_deref() {
            // The API's own words already name the pod and its container.
            Some(CommandError { ending: Ending::NotRun { why }, .. }) => {
                Stop::Failed(Failure { command: failure.command.clone(), ..Failure::new(why) })
            }
            _ => Stop::Failed(failure),
        }
    })
}

/// Holds the output against what the step asks for. `place` is the node or the pod, which follows `preposition`.
fn judge(step: &Exec, preposition: &str, place: &str, output: &Output) -> Done {
    let printed = output.both();
    let (flaw, expected) = if output.code != i64::from(step.exit) {
        (format!("exited {} {preposition} {place}, not {}", output.code, step.exit), None)
    } else if let Some(pattern) = &step.output
        && !pattern.matches(&printed)
    {
        let expected = Statement::Expected(format!("the output '{pattern}'"));
        (format!("did not print what it must {preposition} {place}"), Some(expected))
    } else {
        return Ok(());
    };
    let seen = format!("the command {flaw}\n{}", last_lines(&printed, 20)).trim_end().to_owned();
    let failure = Failure::of([Statement::Seen(seen)].into_iter().chain(expected));
    let ending = Ending::Exited { code: output.code, output: printed };
    let command = CommandError { name: "exec".into(), place: place.to_owned(), ending };
    Err(Stop::Failed(Failure { command: Some(Box::new(command)), ..failure }))
}
