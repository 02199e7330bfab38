//! The rules of a cluster that a kubeconfig names. What needs more than such a cluster offers is refused by its name.

use crate::base::Reach;
use crate::scenario::Cell;
use crate::scenario::step::Step;
use crate::values::Document;
use crate::yaml::{Invalid, Node, Problem, Span, Spanned, Validation, boolean, kustomization, require};

/// The keys of `cluster` that only such a cluster takes, and the one that any does.
const OWN_KEYS: [&str; 3] = ["kubeconfig", "context", "probes"];
const SHARED_KEY: &str = "distro";

pub fn verify(cell: &Cell) -> Validation {
    let cluster = &cell.scenario.cluster;
    let mut keys = cell.tree.get("cluster").map_or(&[][..], Node::entries).iter().map(|(key, _)| key);
    let is_own = |key: &Node| key.text().is_some_and(|key| OWN_KEYS.contains(&key));
    let Some(kubeconfig) = &cluster.kubeconfig else {
        if let Some(key) = keys.find(|key| is_own(key)) {
            let problem = Problem::at(key.span, format!("`{}` is for a cluster that exists", key.flow()));
            return Err(problem.fix("name its file with `kubeconfig`, since there is no default"));
        }
        return require(cluster.version.is_some(), cluster.span, "`version` is missing", "add `version:` here");
    };
    require(
        !kubeconfig.trim().is_empty(),
        kubeconfig.span,
        "`kubeconfig` is empty",
        "name a file; there is no default",
    )?;
    if let Some(key) = keys.find(|key| !is_own(key) && key.text() != Some(SHARED_KEY)) {
        let problem = format!("`{}` is for a cluster that hopcheck makes, and this one exists", key.flow());
        return Err(Problem::at(key.span, problem).fix("remove it, or `kubeconfig`"));
    }
    if let Some(name) = cell.scenario.checkpoint.as_ref().filter(|name| boolean(name) != Some(false)) {
        return Err(Problem::at(name.span, "a cluster that exists cannot be saved").fix("remove `checkpoint`"));
    }
    for (name, span, reach) in reaches(cell) {
        let (lack, fix) = match reach {
            Reach::OwnNodes => (
                "needs nodes that hopcheck made, and this cluster comes from a kubeconfig",
                "remove it, or let hopcheck make the cluster",
            ),
            Reach::Probes if !cluster.probes.enabled => (
                "writes to the cluster, and probes are off",
                "give `watch` the flag --probes, or remove `probes: false` from a scenario",
            ),
            Reach::Api | Reach::Probes | Reach::Hosts => continue,
        };
        return Err(Problem::at(span, format!("this `{name}` {lack}")).fix(fix));
    }
    for document in cell.actions().flat_map(|action| action.manifests()) {
        let is_of_kustomize = |path: &str| kustomization::file_in(&cell.beside(path, document.span)).is_some();
        require(
            !matches!(&document.value, Document::Path(path) if is_of_kustomize(path)),
            document.span,
            "a kustomize folder is built on a node that hopcheck made, and this cluster comes from a kubeconfig",
            "build it beforehand, with `kubectl kustomize`",
        )?;
    }
    Ok(())
}

/// The name, the place and the reach of each of the cell's steps, faults and checks.
fn reaches(cell: &Cell) -> impl Iterator<Item = (String, Span, Reach)> {
    let is_own = |step: &&Spanned<Step>| cell.is(step.when.as_ref());
    let steps = cell.scenario.steps.iter().filter(is_own);
    let with_faults = steps.flat_map(move |step| [step].into_iter().chain(step.faults.iter().filter(is_own)));
    let of_steps = with_faults.map(|step| (step.action.verb(), step.span, step.action.facets().reach));
    of_steps.chain(cell.checks().map(|check| (check.name().to_owned(), check.span, check.check().facets().reach)))
}

impl Cell {
    /// The path of the external cluster's kubeconfig.
    pub fn kubeconfig(&self) -> Option<std::path::PathBuf> {
        self.scenario.cluster.kubeconfig.as_ref().map(|file| self.beside(file, file.span))
    }

    /// Refuses what reads the machines of an external cluster. It is for a command that was given no `--hosts`.
    pub fn refuse_reading_hosts(&self) -> Result<(), Invalid> {
        let reads_hosts = |(.., reach): &(_, _, Reach)| *reach == Reach::Hosts && self.scenario.cluster.is_external();
        let Some((name, span, _)) = reaches(self).find(reads_hosts) else { return Ok(()) };
        let problem = Problem::at(
            span,
            format!("this `{name}` reads the nodes' machines, and a kubeconfig reaches only the API"),
        );
        Err(self.file.explain(problem.fix("list the machines with --hosts FILE, or remove it")))
    }
}

#[cfg(test)]
mod tests {
    use crate::scenario::ScenarioFile;
    use crate::yaml::{Invalid, Source};

    /// Why a scenario is refused by a command with no `--hosts`, or else nothing.
    fn refusal(cluster: &str, step: &str) -> String {
        let text = format!("{{hopcheck: 1, name: x, cluster: {{{cluster}}}, steps: [{step}]}}");
        let file = ScenarioFile::parse(Source::new("x.yaml", &text)).unwrap();
        let verified = file.cells_without_files(&Default::default()).and_then(|cells| cells[0].refuse_reading_hosts());
        verified.err().map(|Invalid(told)| told).unwrap_or_default()
    }

    #[test]
    fn what_the_api_can_do_is_taken_with_the_clusters_own_names_of_nodes() {
        for step in [
            "upgrade: {to: v1.33.4+k3s1, method: suc, nodes: ip-10-0-0-7.internal}",
            "helm: {release: a, chart: a}",
            "drain: worker.a",
            "exec: {run: 'ping $(nodes.worker.a.ip)', pod: a}",
            "watch: {}",
            "expect: [healthy: {except: node/worker.a}, canary, writes, logs: {name: a, absent: x, nodes: worker.a}]",
            "expect: [api: {max-outage: 1s}, dns: {max-outage: 1s, nodes: worker.a}]",
        ] {
            assert_eq!(refusal("kubeconfig: k, distro: k3s", step), "", "{step}");
        }
    }

    #[test]
    fn what_needs_more_is_refused_by_its_name() {
        for (cluster, step, told) in [
            ("kubeconfig: k", "upgrade: 1.33.4", "`upgrade` needs nodes that hopcheck made"),
            ("kubeconfig: k", "exec: uptime", "`exec` needs nodes"),
            ("kubeconfig: k", "{watch: {}, faults: [reboot: a]}", "`reboot` needs nodes"),
            ("kubeconfig: k", "expect: [api: {max-outage: 1s, nodes: a}]", "`api` needs nodes"),
            ("kubeconfig: k", "expect: [logs: {unit: kubelet, absent: x}]", "`logs` reads the nodes' machines"),
            ("kubeconfig: k", "{watch: {}, throughout: [avc: {absent: true}]}", "`avc` reads the nodes' machines"),
            ("kubeconfig: k, probes: false", "expect: [canary]", "`canary` writes to the cluster"),
            ("kubeconfig: k, version: 1.33.4", "watch: {}", "`version` is for a cluster that hopcheck makes"),
            ("kubeconfig: ''", "watch: {}", "`kubeconfig` is empty"),
            ("context: c, version: 1.33.4", "exec: a", "`context` is for a cluster that exists"),
            ("version: 1.33.4", "watch: {}", "`watch` is for a cluster that hopcheck did not make"),
            ("agents: 1", "exec: a", "`version` is missing"),
        ] {
            let refusal = refusal(cluster, step);
            assert!(refusal.contains(told), "{step}: {refusal}");
        }
    }
}
