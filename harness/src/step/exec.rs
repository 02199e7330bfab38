//! `exec`: a command on nodes, or in pods.

use std::time::Duration;

use anyhow::Result;
use futures::TryFutureExt;
use hopcheck_core::base::object::Object;
use hopcheck_core::base::secrets::names::is_secret_name;
use hopcheck_core::base::text::last_lines;
use hopcheck_core::history::{
    CommandError, Done, Ending, Failure, KindName, Record, Statement, Stop, may_give_secrets,
};
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Action, Exec, Step};
use hopcheck_core::values::{TextFlaw, late};
use serde_json::Value;

use super::{Context, commands};
use crate::machine::{Invocation, OUTPUT_LIMIT, Output};

const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// No failure quotes the command, or `fails` and a bug's `error` would find its words there.
const NOT_ENDED: &str = "the command had not ended";
const MOST_SAVED_BYTES: usize = 64 << 10;

/// `typed` is the step as the scenario has it. It is bound anew for each node, whose address it may refer to.
pub async fn perform(context: Context<'_>, typed: &Step, step: &Exec) -> Done {
    let waiter = context.session.waiter;
    waiter.doing(NOT_ENDED);
    let exec = Execution { context, typed, step, saves_a_secret: saves_a_secret(context.cell, step) };
    loop {
        let printed = if step.is_in_pods() { exec.in_pods().await } else { exec.on_nodes().await };
        match printed.and_then(|printed| exec.save(&printed)) {
            Err(Stop::Failed(failure)) if step.retry => waiter.doing(failure.happened()),
            done => return done,
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

fn saves_a_secret(cell: &Cell, step: &Exec) -> bool {
    let is_secret =
        |name: &str| is_secret_name(name) || may_give_secrets(&step.run.to_string()) || cell.uses_as_secret(name);
    step.save.as_ref().is_some_and(|name| is_secret(name))
}

struct Execution<'a> {
    context: Context<'a>,
    typed: &'a Step,
    step: &'a Exec,
    saves_a_secret: bool,
}

/// Each node or pod, and the command's standard output there.
type Printed = Vec<(String, String)>;

impl Execution<'_> {
    async fn on_nodes(&self) -> Done<Printed> {
        let Self { context, step, .. } = *self;
        let nodes = context.nodes()?;
        let members = if step.nodes.is_empty() { vec![nodes.first_server()] } else { nodes.select(&step.nodes)? };
        let mut printed = Vec::new();
        for member in members {
            let bound = context.bind(self.typed, Some(member.name()))?;
            let Action::Exec(step) = &bound.action else { unreachable!("binding keeps the verb") };
            let command = [&["env".to_owned(), commands::mark(context.session)], &step.run.0[..]].concat();
            let output = self.recorded(member.name(), &step.run.0, member.node.execute(&command)).await?;
            judge(step, "on", member.name(), &output)?;
            printed.push((member.name().to_owned(), output.stdout));
        }
        Ok(printed)
    }

    async fn in_pods(&self) -> Done<Printed> {
        let Self { context, step, .. } = *self;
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
        let mut printed = Vec::new();
        for pod in &pods {
            let output = self.run_in_pod(pod).await?;
            judge(step, "in", &pod.title(), &output)?;
            printed.push((pod.title(), output.stdout));
        }
        Ok(printed)
    }

    /// A pod that takes no command says something of the cluster, so that is a failure, which `retry` tries again.
    async fn run_in_pod(&self, pod: &Value) -> Done<Output> {
        let Self { context, step, .. } = *self;
        let running =
            context.session.api().exec(pod, step.container.as_deref(), &step.run.0).map_err(anyhow::Error::msg);
        self.recorded(&pod.title(), &step.run.0, running).await.map_err(|error| {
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

    /// Runs the command and records it. A secret that it prints is learnt first, so that no record has it.
    async fn recorded(
        &self,
        place: &str,
        command: &[String],
        running: impl Future<Output = Result<Output>>,
    ) -> Result<Output> {
        let invocation = Invocation::typed(place, command, self.step.retry);
        if !self.saves_a_secret {
            return invocation.output(running).await;
        }
        let learn = |output: &Output| self.context.environment.redactor.learn(output.stdout.trim());
        invocation.without_output().output(running.inspect_ok(learn)).await
    }

    fn save(&self, printed: &Printed) -> Done {
        let Some(name) = &self.step.save else { return Ok(()) };
        let text = text_to_save(printed).map_err(Stop::failed)?.to_owned();
        let record = Record::Bound { reference: late::saved(name), text, is_secret: self.saves_a_secret };
        self.context.session.history().record(record);
        Ok(())
    }
}

fn text_to_save(printed: &Printed) -> Result<&str, String> {
    let mut texts = printed.iter().map(|(place, text)| (place, text.trim_end_matches(['\n', '\r'])));
    let (first, text) = texts.next().ok_or("the command ran nowhere, so there is nothing to save")?;
    match texts.find(|(_, other)| *other != text) {
        Some((other, _)) => {
            Err(format!("the command printed one text on {first} and another on {other}, so neither is saved"))
        }
        // An empty text is in every other, so each later check of it would pass.
        None if text.trim().is_empty() => Err(format!("the command printed nothing to save on {first}")),
        None if text.len() > MOST_SAVED_BYTES || text.contains('\0') => {
            Err(format!("what the command printed on {first} is over 64 KiB or is no text, so it is not saved"))
        }
        None => Ok(text),
    }
}

/// Holds the output against what the step asks for. `place` is the node or the pod, which follows `preposition`.
fn judge(step: &Exec, preposition: &str, place: &str, output: &Output) -> Done {
    let printed = output.both();
    let mut shown = printed.as_str();
    let (flaw, expected) = match TextFlaw::of(&printed, step.output.as_deref().unwrap_or_default(), &step.absent) {
        _ if output.code != i64::from(step.exit) => {
            (format!("exited {} {preposition} {place}, not {}", output.code, step.exit), None)
        }
        Some(TextFlaw::Lacks(_, pattern)) => {
            (format!("did not print what it must {preposition} {place}"), Some(format!("the output '{pattern}'")))
        }
        Some(flaw @ TextFlaw::Has(pattern)) => {
            shown = flaw.evidence(&printed);
            (format!("printed what it must not {preposition} {place}"), Some(format!("no output '{pattern}'")))
        }
        // Only this much is sure to have been kept, and the rest may have had the pattern.
        None if !step.absent.is_empty() && output.stdout.len().max(output.stderr.len()) >= OUTPUT_LIMIT => {
            return Err(Stop::broken(format!(
                "the command printed 4 MiB or more {preposition} {place}, so `absent` cannot be judged"
            )));
        }
        None => return Ok(()),
    };
    let seen = format!("the command {flaw}\n{}", last_lines(shown, 20)).trim_end().to_owned();
    let failure = Failure::of([Statement::Seen(seen)].into_iter().chain(expected.map(Statement::Expected)));
    let ending = Ending::Exited { code: output.code, output: printed };
    let command = CommandError { name: "exec".into(), place: place.to_owned(), ending };
    Err(Stop::Failed(Failure { command: Some(Box::new(command)), ..failure }))
}
