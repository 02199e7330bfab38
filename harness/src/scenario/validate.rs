//! What the types alone cannot refuse: names that lead nowhere, keys that contradict, files that are wrong.

use std::collections::HashSet;
use std::path::PathBuf;

use super::check::{Check, Logs};
use super::cluster::{DistroName, ProviderName, Role, Selinux};
use super::matrix::Matrix;
use super::step::{Action, Controller, Helm, Method, OnFailure, Upgrade};
use super::values::{Absent, Document, is_url};
use super::{Bug, Cell};
use crate::manifest;
use crate::version::{Version, Wanted};
use crate::yaml::{Invalid, Problem, Source, Span, Spanned, Written};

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
    snapshots: Vec<String>,
    webhooks: Vec<String>,
}

pub fn cell(cell: &Cell, matrix: &Matrix) -> Verdict {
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
        require(
            cluster.provider == ProviderName::Vagrant,
            name.span,
            "only VMs have a box",
            "add `provider: vagrant`",
        )?;
    }
    let whens = scenario.steps.iter().map(|step| &step.when).chain(scenario.bug.iter().map(|bug| &bug.when));
    for when in whens.flatten() {
        matrix.verify(when).map_err(|problem| problem.or_at(when.span))?;
    }

    let groups = ["all", "servers", "agents"].map(str::to_owned);
    let nodes = cluster.node_names().map(|(name, _)| name).chain(groups).collect();
    let mut known = Known { cell, nodes, steps: Vec::new(), snapshots: Vec::new(), webhooks: Vec::new() };
    known.installable(&cluster.version)?;
    for step in scenario.steps.iter().filter(|step| cell.is(step.when.as_ref())) {
        if let Some(name) = &step.name {
            require(!known.steps.contains(name), name.span, "another step has this name", "rename one")?;
            known.steps.push(name.value.clone());
        }
        known.action(&step.action, step.span)?;
    }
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
    scenario.bug.iter().try_for_each(|bug| known.bug(bug))
}

impl Known<'_> {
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
                for check in checks.iter() {
                    let is_error = matches!(check.value.value, Check::Error(_));
                    require(
                        !is_error,
                        check.span,
                        "`error` belongs to a bug's signature",
                        "use `fails` on the step that must fail",
                    )?;
                    self.check(check)?;
                }
            }
            Action::Upgrade(upgrade) => self.upgrade(upgrade, span)?,
            Action::Join(join) => self.add_node(join.role),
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
            let has_images = self.cell.scenario.cluster.distro != DistroName::Kubernetes;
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
        let revision = match distro {
            DistroName::Kubernetes => None,
            DistroName::K3s => Some("k3s"),
            DistroName::Rke2 => Some("rke2r"),
        };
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
            Wanted::Exact(version) if revision.is_none() && !((1, 20)..(2, 0)).contains(&version.line()) => {
                refuse(format!("the kubernetes distro cannot run {version}"), "use 1.20 or later".into())
            }
            Wanted::Commit(_) if revision.is_none() => {
                refuse("only k3s and rke2 offer builds by commit".into(), "give a version".into())
            }
            _ => Ok(()),
        }
    }

    fn check(&self, written: &Spanned<Written<Check>>) -> Verdict {
        let (check, span) = (&written.value.value, written.span);
        check.nodes().iter().try_for_each(|node| among("node", node, node.span, &self.nodes))?;
        check.since().map_or(Ok(()), |since| among("step", since, since.span, &self.steps))?;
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

/// Files already found sound, since the cells of a matrix mostly share theirs.
#[derive(Default)]
pub struct SeenFiles(HashSet<PathBuf>);

impl SeenFiles {
    pub fn verify(&mut self, cell: &Cell) -> Result<(), Invalid> {
        let scenario = &cell.scenario;
        for archive in scenario.cluster.images.iter().filter(|image| manifest::is_image_archive(image)) {
            self.unseen(cell, archive, archive.span)?;
        }
        for file in scenario.signatures.iter() {
            if let Some(path) = self.unseen(cell, file, file.span)? {
                crate::diagnosis::Signatures::read(&path)?;
            }
        }
        for (_, step) in cell.steps() {
            for document in step.action.manifests() {
                match &document.value {
                    Document::Inline(object) => {
                        manifest::verify(object).map_err(|problem| cell.file.explain(problem.or_at(document.span)))?
                    }
                    Document::Path(path) => self
                        .unseen(cell, path, document.span)?
                        .map_or(Ok(()), |path| manifest::read(&path).map(drop))?,
                    Document::Url(_) => {}
                }
            }
            for document in step.action.values() {
                if let Document::Path(path) = &document.value
                    && let Some(path) = self.unseen(cell, path, document.span)?
                {
                    Source::read(&path)?.documents()?;
                }
            }
            let local = match &step.action {
                Action::Helm(helm) => helm.repo.as_ref().or(helm.chart.as_ref()),
                Action::Rancher(rancher) => {
                    rancher.repo.as_ref().filter(|repo| !crate::chart::RANCHER_CHANNELS.contains(&repo.as_str()))
                }
                _ => None,
            };
            if let Some(path) = local.filter(|path| !is_url(path) && !path.starts_with("oci://")) {
                self.unseen(cell, path, path.span)?;
            }
        }
        Ok(())
    }

    fn unseen(&mut self, cell: &Cell, written: &str, span: Span) -> Result<Option<PathBuf>, Invalid> {
        let path = cell.beside(written);
        if !self.0.insert(path.clone()) {
            return Ok(None);
        }
        if path.exists() {
            return Ok(Some(path));
        }
        let problem = Problem::at(span, format!("{} does not exist", path.display()));
        Err(cell.file.explain(problem.fix("give the path relative to this scenario file")))
    }
}
