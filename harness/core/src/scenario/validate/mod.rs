//! What the types alone cannot refuse: names that lead nowhere, keys that contradict, files that are wrong.

mod checkpoint;
mod checks;
mod files;

pub use files::SeenFiles;

use std::collections::HashSet;

use super::matrix::Matrix;
use super::step::{Action, Controller, Helm, Method, OnFailure, Step, Upgrade};
use super::{Bug, Cell, Throughout};
use crate::base::version::{Version, Wanted};
use crate::base::{Role, Selinux};
use crate::yaml::{Problem, Span, Spanned};

type Verdict = Result<(), Problem>;

const MAX_NODES: usize = 200;

fn require(holds: bool, span: Span, problem: &str, fix: &str) -> Verdict {
    if holds { Ok(()) } else { Err(Problem::at(span, problem).fix(fix)) }
}

fn among(what: &str, name: &str, span: Span, known: &[String]) -> Verdict {
    if known.iter().any(|known| known == name) {
        return Ok(());
    }
    Err(Problem::unknown(what, name, known.iter().map(String::as_str)).or_at(span))
}

/// The names that exist by the time a step runs.
struct Known<'a> {
    cell: &'a Cell,
    nodes: Vec<String>,
    steps: Vec<String>,
    /// The name of the step that is being looked at.
    running: Option<String>,
    snapshots: Vec<String>,
    webhooks: Vec<String>,
}

/// `whens` holds the places of the matchers that were found sound in other cells.
pub fn cell(cell: &Cell, matrix: &Matrix, whens: &mut HashSet<(usize, usize)>) -> Verdict {
    let scenario = &cell.scenario;
    let (name, cluster) = (&scenario.name, &scenario.cluster);
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    require(is_word, name.span, "a scenario's name is one word", "use letters, digits, `-`, `_` and `.`")?;
    require(cluster.servers > 0, cluster.span, "a cluster needs a server", "set `servers` to 1 or more")?;
    require(cluster.node_names().count() <= MAX_NODES, cluster.span, "a cluster has at most 200 nodes", "use fewer")?;
    require(
        !scenario.steps.is_empty(),
        scenario.steps.span,
        "there are no steps",
        "add one, such as `- upgrade: VERSION`",
    )?;
    if let Some(name) = &cluster.box_name {
        require(cluster.provider.has_boxes(), name.span, "only VMs have a box", "add `provider: vagrant`")?;
    }
    let with_faults = scenario.steps.iter().flat_map(|step| [step].into_iter().chain(step.faults.iter()));
    let matchers = with_faults.map(|step| &step.when).chain(scenario.bug.iter().map(|bug| &bug.when));
    for when in matchers.flatten().filter(|when| whens.insert((when.span.start, when.len()))) {
        matrix.verify(when).map_err(|problem| problem.or_at(when.span))?;
    }

    let groups = ["all", "servers", "agents"].map(str::to_owned);
    let nodes = cluster.node_names().map(|(name, _)| name).chain(groups).collect();
    let mut known =
        Known { cell, nodes, steps: Vec::new(), running: None, snapshots: Vec::new(), webhooks: Vec::new() };
    known.installable(&cluster.version)?;
    for step in scenario.steps.iter().filter(|step| cell.is(step.when.as_ref())) {
        if let Some(name) = &step.name {
            require(!known.steps.contains(name), name.span, "another step has this name", "rename one")?;
            known.steps.push(name.value.clone());
        }
        known.running = step.name.as_ref().map(|name| name.value.clone());
        known.step(step)?;
    }
    known.running = None;
    scenario.throughout.iter().try_for_each(|throughout| known.throughout(throughout))?;
    for (name, node) in cluster.nodes.iter() {
        among("node", name, cluster.nodes.span, &known.nodes)?;
        let is_single = name.ends_with(|c: char| c.is_ascii_digit());
        require(
            is_single || node.hostname.is_none(),
            cluster.nodes.span,
            "a group cannot share a hostname",
            "name one node",
        )?;
    }
    scenario.bug.iter().try_for_each(|bug| known.bug(bug))?;
    checkpoint::verify(cell, &known.steps)
}

impl Known<'_> {
    fn step(&mut self, step: &Spanned<Step>) -> Verdict {
        let is_alone = step.once.is_empty() && !matches!(step.action, Action::Interrupt(_));
        require(
            is_alone,
            step.span,
            "`once` and `interrupt` act in the middle of another step",
            "move this under that step's `faults`",
        )?;
        self.action(&step.action, step.span)?;
        self.checks(&step.throughout)?;
        for fault in step.faults.iter().filter(|fault| self.cell.is(fault.when.as_ref())) {
            let is_plain = fault.name.is_none()
                && fault.throughout.is_empty()
                && fault.faults.is_empty()
                && matches!(fault.on_failure, OnFailure::Stop);
            require(
                is_plain,
                fault.span,
                "a fault takes only `once`, `for`, `within` and `when`",
                "move its other keys to the step",
            )?;
            let reshapes = matches!(
                fault.action,
                Action::Upgrade(_)
                    | Action::Join(_)
                    | Action::Remove(_)
                    | Action::Snapshot(_)
                    | Action::Rollback(_)
                    | Action::Expect(_)
            );
            require(
                !reshapes,
                fault.span,
                "this cannot run in the middle of another step",
                "make it a step of its own",
            )?;
            self.checks(&fault.once)?;
            self.action(&fault.action, fault.span)?;
        }
        Ok(())
    }

    fn throughout(&self, throughout: &Spanned<Throughout>) -> Verdict {
        let Throughout { checks, since, until } = &throughout.value;
        require(!checks.is_empty(), throughout.span, "this `throughout` checks nothing", "list at least one check")?;
        [since, until].into_iter().flatten().try_for_each(|name| among("step", name, name.span, &self.steps))?;
        if let (Some(since), Some(until)) = (since, until) {
            let place = |name: &Spanned<String>| self.steps.iter().position(|step| *step == name.value);
            require(place(since) <= place(until), until.span, "this step comes before `since`", "swap the two")?;
        }
        self.checks(checks)
    }

    fn action(&mut self, action: &Action, span: Span) -> Verdict {
        action.nodes().iter().try_for_each(|node| among("node", node, node.span, &self.nodes))?;
        action.versions().iter().try_for_each(|version| self.installable(version))?;
        action.controller().map_or(Ok(()), |controller| verify_controller(controller, span))?;
        let one_target = |name: bool, selector: bool| {
            require(
                name != selector,
                span,
                "this step must say which objects it means",
                "give either `name` or `selector`",
            )
        };
        match action {
            Action::Apply(documents) => {
                require(!documents.is_empty(), span, "there is nothing to apply", "give a path, a URL or an object")?
            }
            Action::Patch(patch) => {
                one_target(patch.name.is_some(), patch.selector.is_some())?;
                let given = [&patch.merge, &patch.strategic, &patch.json].into_iter().flatten().count();
                require(given == 1, span, "this step needs exactly one patch", "give `merge`, `strategic` or `json`")?;
            }
            Action::Delete(delete) => one_target(delete.name.is_some(), delete.selector.is_some())?,
            Action::Exec(exec) if exec.pod.is_some() || exec.selector.is_some() => {
                one_target(exec.pod.is_some(), exec.selector.is_some())?;
            }
            Action::Exec(exec) => {
                let on_nodes = exec.namespace.is_none() && exec.container.is_none();
                require(on_nodes, span, "`namespace` and `container` need a pod", "give `pod` or `selector`")?;
            }
            Action::Expect(checks) => {
                require(!checks.is_empty(), span, "this `expect` checks nothing", "list at least one check")?;
                self.checks(checks)?;
            }
            Action::Upgrade(upgrade) => self.upgrade(upgrade, span)?,
            Action::Join(join) => self.add_node(join.role),
            Action::Reboot(machines) | Action::PowerOff(machines) | Action::Heal(machines) => {
                require(!machines.nodes.is_empty(), span, "this names no node", "name one, or `all`")?
            }
            Action::Partition(partition) => {
                require(!partition.nodes.is_empty(), span, "this names no node", "name one")?;
                partition.from.iter().try_for_each(|node| among("node", node, node.span, &self.nodes))?;
            }
            Action::Kill(_) | Action::Pause(_) | Action::Interrupt(_) => {}
            Action::Remove(remove) => {
                require(!remove.nodes.is_empty(), span, "there is no node to remove", "name one")?
            }
            Action::Snapshot(name) => self.snapshots.push(name.0.clone()),
            Action::Rollback(name) => among("snapshot", &name.0, name.span, &self.snapshots)?,
            Action::Helm(helm) => verify_helm(helm, span)?,
            Action::Webhook(webhook) => {
                let name = &webhook.name;
                let fits = name.0.len() <= 40 && !name.0.contains('.');
                require(fits, name.span, "this cannot name a Service", "use up to 40 characters and no dot")?;
                if let Some(timeout) = &webhook.timeout {
                    let allowed = (1..=30).contains(&timeout.0.as_secs());
                    require(allowed, timeout.span, "Kubernetes does not allow this timeout", "give 1s to 30s")?;
                }
                self.webhooks.push(name.0.clone());
            }
            Action::Selinux(change) => {
                self.has_selinux(span)?;
                require(
                    change.mode != Selinux::Off,
                    span,
                    "SELinux cannot be taken off a running node",
                    "use `permissive`",
                )?;
            }
            Action::Start(_) | Action::Stop(_) | Action::Restart(_) | Action::Controller(_) | Action::Rancher(_) => {}
        }
        Ok(())
    }

    fn has_selinux(&self, span: Span) -> Verdict {
        let has_mode = self.cell.scenario.cluster.selinux_mode().is_some();
        require(
            has_mode,
            span,
            "this needs SELinux",
            "set `selinux: enforcing` in `cluster`, or leave such cells out with `when`",
        )
    }

    fn count_of(&self, role: Role) -> usize {
        self.nodes.iter().filter(|name| name.starts_with(&format!("{role}-"))).count()
    }

    fn add_node(&mut self, role: Role) {
        self.nodes.push(format!("{role}-{}", self.count_of(role) + 1));
    }

    fn upgrade(&mut self, upgrade: &Upgrade, span: Span) -> Verdict {
        let changes_settings = !upgrade.config.is_empty() || !upgrade.args.is_empty() || upgrade.cis.is_some();
        require(
            changes_settings || !upgrade.to.is_empty(),
            span,
            "this upgrade changes nothing",
            "give `to`, `config`, `args` or `cis`",
        )?;
        if upgrade.method == Method::Suc {
            let has_images = self.cell.scenario.cluster.distro.facts().has_upgrade_image;
            require(
                has_images,
                span,
                "upstream Kubernetes has no upgrade image for Plans",
                "use k3s or rke2, or another method",
            )?;
            require(!upgrade.to.is_empty(), span, "Plans need a version to be judged by", "give `to`")?;
            let is_release = |to: &Spanned<Wanted>| !matches!(to.value, Wanted::Commit(_));
            require(
                upgrade.to.iter().all(is_release),
                span,
                "a build by commit has no upgrade image",
                "use `method: in-place`",
            )?;
            require(
                upgrade.plans.is_empty() || upgrade.to.len() == 1,
                span,
                "your own Plans make one hop",
                "use a step for each hop",
            )?;
        } else {
            let plain = upgrade.controller.is_none() && upgrade.plans.is_empty();
            require(plain, span, "`controller` and `plans` belong to `method: suc`", "add `method: suc`")?;
        }
        if upgrade.method == Method::Replace {
            // Each replacement takes the next free name. This allows for every node being replaced.
            for role in [Role::Server, Role::Agent] {
                (0..self.count_of(role).min(MAX_NODES) * upgrade.to.len().max(1)).for_each(|_| self.add_node(role));
            }
        }
        Ok(())
    }

    fn installable(&self, wanted: &Spanned<Wanted>) -> Verdict {
        let distro = self.cell.scenario.cluster.distro;
        let facts = distro.facts();
        let revision = facts.revision;
        let refuse = |what: String, fix: String| Err(Problem::at(wanted.span, what).fix(fix));
        match &wanted.value {
            Wanted::Exact(version) if !built_as(version, revision) => refuse(
                format!("{version} is not a release of {distro}"),
                format!(
                    "write v{}{}, or change `distro`",
                    version.upstream(),
                    revision.map_or(String::new(), |r| format!("+{r}1"))
                ),
            ),
            Wanted::Exact(version) if facts.lines.as_ref().is_some_and(|lines| !lines.contains(&version.line())) => {
                refuse(format!("the kubernetes distro cannot run {version}"), "use 1.20 or later".into())
            }
            Wanted::Commit(_) if !facts.has_commit_builds => {
                refuse("only k3s and rke2 offer builds by commit".into(), "give a version".into())
            }
            _ => Ok(()),
        }
    }

    fn bug(&self, bug: &Spanned<Bug>) -> Verdict {
        if !self.cell.is(bug.when.as_ref()) && !self.steps.contains(&bug.at) {
            let named: Vec<_> =
                self.cell.scenario.steps.iter().filter_map(|step| Some(step.name.as_ref()?.value.clone())).collect();
            return among("step", &bug.at, bug.at.span, &named);
        }
        among("step", &bug.at, bug.at.span, &self.steps)?;
        let at = self.cell.steps().find(|(_, step)| step.name.as_deref() == Some(&bug.at.value));
        let can_fail = at.is_some_and(|(_, step)| matches!(step.on_failure, OnFailure::Stop | OnFailure::Continue));
        require(can_fail, bug.at.span, "this step's failure is already expected", "remove its `fails` or `may-fail`")?;
        bug.signature.iter().try_for_each(|check| self.check(check))?;
        let is_positive = bug.signature.iter().any(|check| check.value.value.is_positive());
        require(
            is_positive,
            bug.signature.span,
            "any failure could have this signature",
            "add a check of something that must be there",
        )
    }
}

fn built_as(version: &Version, revision: Option<&str>) -> bool {
    match (version.build(), revision) {
        (Some(build), Some(revision)) => build.starts_with(revision),
        (build, revision) => build.is_none() && revision.is_none(),
    }
}

fn verify_controller(controller: &Controller, span: Span) -> Verdict {
    let one_source = controller.version.is_some() == controller.manifests.is_empty();
    require(one_source, span, "the controller needs one source", "give either `version` or `manifests`")?;
    match &controller.version {
        Some(version) if version.parse::<Version>().is_err() => {
            Err(Problem::at(version.span, "not a release of the controller").fix("write it like v0.13.4"))
        }
        _ => Ok(()),
    }
}

fn verify_helm(helm: &Helm, span: Span) -> Verdict {
    require(
        helm.chart.is_some() != helm.rollback.is_some(),
        span,
        "this step must install or roll back",
        "give either `chart` or `rollback`",
    )?;
    let is_remote = helm.repo.is_some() || helm.chart.as_ref().is_some_and(|chart| chart.starts_with("oci://"));
    require(
        is_remote == helm.version.is_some(),
        span,
        "`version` goes with `repo` or an oci:// chart, and each of those needs it",
        "add or remove `version`",
    )
}
