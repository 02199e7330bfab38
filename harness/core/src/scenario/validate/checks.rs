//! Checks whose keys contradict each other, or name what does not exist.

use super::{Known, Verdict, among, require};
use crate::check::keys::Logs;
use crate::check::{Check, WrittenCheck};
use crate::values::Absent;
use crate::yaml::Span;

impl Known<'_> {
    /// Checks of the cluster, which is all of them outside a bug's signature.
    pub(super) fn checks(&self, checks: &[WrittenCheck]) -> Verdict {
        checks.iter().try_for_each(|check| {
            let is_error = matches!(check.check(), Check::Error(_));
            require(
                !is_error,
                check.span,
                "`error` belongs to a bug's signature",
                "use `fails` on the step that must fail",
            )?;
            self.check(check)
        })
    }

    pub(super) fn check(&self, written: &WrittenCheck) -> Verdict {
        let (check, span) = (written.check(), written.span);
        check.nodes().iter().try_for_each(|node| among("node", node, node.span, &self.nodes))?;
        check.since().map_or(Ok(()), |since| among("step", since, since.span, &self.steps))?;
        if matches!(check, Check::Pods(_) | Check::Object(_) | Check::File(_)) {
            require(
                check.has_unchanged() || check.since().is_none(),
                span,
                "here `since` goes with `unchanged`",
                "list what must be unchanged",
            )?;
        }
        if let Some(since) = check.since().filter(|_| check.has_unchanged()) {
            require(
                self.running.as_ref() != Some(since),
                since.span,
                "`unchanged` compares with the end of a step, and this one has not ended",
                "name an earlier step",
            )?;
        }
        if let Some(budget) = check.budget() {
            let has_limit = budget.longest.or(budget.total).or(budget.least).is_some();
            require(
                has_limit,
                span,
                "this probe has no budget",
                "give `max-outage`, `max-total-outage` or `min-outage`",
            )?;
            require(budget.probe.timeout_ms >= 100, span, "this timeout is shorter than a tick", "give 100ms or more")?;
            let has_agents = budget.nodes.iter().any(|node| node.starts_with("agent"));
            require(!matches!(check, Check::Api(_)) || !has_agents, span, "an agent serves no API", "name servers")?;
        }
        let one_wording = |absent: &Option<Absent>, has_message: bool, has_count: bool| {
            let twice = has_message && matches!(absent, Some(Absent::Pattern(_)));
            require(!twice, span, "`message` and `absent` both give text", "use two checks, or `absent: true`")?;
            require(absent.is_none() || !has_count, span, "`absent` and `count` exclude each other", "keep one")
        };
        match check {
            Check::Events(events) => one_wording(&events.absent, events.message.is_some(), events.count.is_some()),
            Check::Logs(logs) => {
                one_wording(&logs.absent, logs.message.is_some(), logs.count.is_some())?;
                verify_logs(logs, span)
            }
            Check::Avc(avc) => {
                self.has_selinux(span)?;
                require(
                    !avc.absent || avc.count.is_none(),
                    span,
                    "`absent` and `count` exclude each other",
                    "keep one",
                )?;
                avc.allow.iter().try_for_each(|allowed| {
                    require(
                        !allowed.description().is_empty(),
                        allowed.span,
                        "this would allow every denial",
                        "give it a key, such as `source`",
                    )
                })
            }
            Check::File(file) => {
                require(file.path.starts_with('/'), file.path.span, "this is not a whole path", "start it with `/`")?;
                let asks_more = file.label.is_some() || !file.unchanged.is_empty();
                require(
                    file.exists || !asks_more,
                    span,
                    "a file that does not exist has nothing to check",
                    "remove `exists`",
                )?;
                file.label.as_ref().map_or(Ok(()), |_| self.has_selinux(span))
            }
            Check::Process(process) => process.domain.as_ref().map_or(Ok(()), |_| self.has_selinux(span)),
            Check::Webhook(calls) => among("webhook", &calls.name, calls.name.span, &self.webhooks),
            Check::Can(can) => {
                require(!can.verb.is_empty(), span, "there is no verb to ask about", "list one, such as `get`")
            }
            Check::Nodes(nodes) => require(nodes.namespace.is_none(), span, "nodes have no namespace", "remove it"),
            _ => Ok(()),
        }
    }
}

fn verify_logs(logs: &Logs, span: Span) -> Verdict {
    let of_pods =
        logs.name.is_some() || logs.selector.is_some() || logs.namespace.is_some() || logs.container.is_some();
    require(
        of_pods != logs.unit.is_some(),
        span,
        "this check must name one kind of log",
        "give `unit`, or a pod's `name`, `selector` or `namespace`",
    )?;
    let has_text = logs.message.is_some() || matches!(logs.absent, Some(Absent::Pattern(_)));
    require(has_text, span, "this check looks for no text", "give `message` or `absent`")
}
