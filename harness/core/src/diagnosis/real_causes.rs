//! The causes of failures that were brought about in real clusters, in ways that are known.

use std::collections::BTreeSet;

use super::{Signatures, diagnose};
use crate::base::labels::OWN_LABEL;
use crate::base::object::Object;
use crate::history::{Diagnosis, Entry, Failure, Record, State, Suspect};
use crate::judge::{Replay, Rules};
use crate::scenario::Cell;
use crate::testing::recorded;

/// Each way of ci/healthy-trial, with the words that a right cause has. A way with none must get no cause.
const TRIAL: [(&str, &[&str]); 36] = [
    ("stopped-unit", &["kube-proxy on agent-1 is stopped"]),
    ("api-in-a-crash-loop", &["does not know one of its settings"]),
    ("cordoned-node", &["agent-1 was cordoned"]),
    ("node-without-network-config", &["no CNI configuration"]),
    ("frozen-kubelet", &["kubelet on agent-1 is frozen"]),
    ("frozen-scheduler", &["kube-scheduler on server-1 is frozen"]),
    ("frozen-controllers", &["kube-controller-manager on server-1 is frozen"]),
    ("frozen-proxy", &["kube-proxy on agent-1 is frozen"]),
    ("pod-network-cut", &["firewall of server-1", "8472"]),
    ("every-node-tainted", &["No node can take", "node.cloudprovider.kubernetes.io/uninitialized"]),
    ("no-pod-admitted", &["ResourceQuota broken"]),
    ("no-service-admitted", &["ResourceQuota broken"]),
    ("dns-at-zero", &["kube-system/coredns is scaled to zero"]),
    ("dns-blocked-on-one-node", &["firewall of agent-1", "10.43.0.10"]),
    ("dns-for-another-domain", &[]),
    ("apiservice-without-backend", &["APIService v1.example.test", "Service default/gone does not exist"]),
    ("webhook-without-pods", &["hopcheck-webhook-guard is scaled to zero"]),
    ("webhook-without-service", &["Service kube-system/gone does not exist"]),
    ("webhook-not-trusted", &["guard.hopcheck.local", "caBundle did not sign"]),
    ("webhook-hangs", &["webhook that fails closed"]),
    ("pod-without-image", &["hopcheck.local/absent:2 is missing on"]),
    ("pod-without-node", &["No node can take", "selector"]),
    ("pod-without-volume", &["ConfigMap default/gone does not exist"]),
    ("pod-never-ready", &["gate example.test/never"]),
    ("crash-loop", &["default/broken", "ended with code 1"]),
    ("slow-crash-loop", &["default/broken", "ended with code 1"]),
    ("claim-without-volume", &["default/broken has no StorageClass"]),
    ("namespace-held", &["ConfigMap broken/holder", "finalizer example.test/never"]),
    ("pod-held", &["Pod default/broken", "finalizer example.test/never"]),
    ("service-held", &["Service default/broken", "finalizer example.test/never"]),
    ("failed-job", &["default/broken-", "ended with code 1"]),
    ("job-without-pods", &["ServiceAccount default/gone does not exist"]),
    ("rollout-stuck", &["ServiceAccount default/gone does not exist"]),
    ("daemon-set-without-pods", &["ServiceAccount default/gone does not exist"]),
    ("failed-release", &[]),
    ("pending-release", &["left the Helm release default/app pending-upgrade"]),
];

/// The cell of each regression that has the bug, with the words that a right cause or its chain has.
const REGRESSIONS: [(&str, &[&str]); 25] = [
    (
        "aggregated-api-down",
        &["NamespaceDeletionDiscoveryFailure", "APIService v1.ext.example.test is not available", "HTTPS client"],
    ),
    ("airgap-image-missing", &["busybox:2 is missing on agent-1"]),
    ("balancer-without-address", &["Helm release default/edge", "Service default/edge is a LoadBalancer, and nothing"]),
    ("crd-stored-version", &["drops a version", "v1alpha2"]),
    ("drain-blocked-by-budget", &["PodDisruptionBudget allows no eviction", "default/web-"]),
    ("encryption-key-renamed", &["cannot decrypt", "kube-apiserver"]),
    ("etcd-quota", &["outgrown its quota", "alarm NOSPACE"]),
    ("helm-pending-upgrade", &["left the release pending"]),
    ("helm-removed-api", &["stored Helm release", "PodSecurityPolicy"]),
    ("helm-unowned-object", &["ConfigMap collector exists already"]),
    ("kubelet-checkpoint", &["cannot use a state file", "pod_status_manager_state"]),
    ("kubelet-restarts-containers", &["the new kubelet hashes it differently"]),
    ("kubelet-self-signed", &["serving certificate of the kubelet", "IP SANs"]),
    ("node-authorizer", &["node server-1 may not list nodes"]),
    ("operator-lease-forbidden", &["default:operator lacks a permission", "leases"]),
    ("orphaned-finalizer", &["held by the finalizer example.test/images"]),
    ("pod-addresses-used-up", &["range of pod addresses is used up"]),
    ("quota-init-container", &["ResourceQuota compute", "limits.cpu for: copy"]),
    ("readiness-flap", &["restarted kubelet forgets"]),
    ("removed-flag", &["does not know one of its settings", "BlockVolume"]),
    ("secret-missing-key", &["key uiSecret", "Secret default/login"]),
    ("selector-immutable", &["spec.selector of the DaemonSet exporter, which is immutable"]),
    ("service-stale-selector", &["Service default/metrics selects app=metrics"]),
    ("volume-on-replaced-node", &["PersistentVolume data is tied to", "agent-1, which no node has"]),
    ("webhook-not-trusted", &["webhook rules.hopcheck.local serves a certificate that its caBundle did not sign"]),
];

/// The histories of tests/scenarios/signatures, where a step's name is the signature that it must get.
const STAGED: [&str; 4] =
    ["signatures-of-pods", "signatures-of-policies", "signatures-of-requests", "signatures-of-nodes"];

/// No recorded history has these. Their patterns come from upstream's source and from public reports.
const UNRECORDED: [&str; 13] = [
    "certificate-without-names",
    "helm-revision-guard",
    "bridge-netfilter-missing",
    "config-key-ignored",
    "cis-profile-name",
    "upgrade-job-name",
    "upgrade-image-refuses",
    "etcd-downgrade",
    "etcd-learner-stuck",
    "bootstrap-mismatch",
    "runtime-label-lost",
    "selinux-categories-differ",
    "selinux-unlabelled",
];

fn built_in() -> Signatures {
    Signatures::with_sources(&[]).unwrap()
}

/// Calls `look` as each step ends, with its name and its failure.
fn at_each_step(history: &str, mut look: impl FnMut(&str, &State, Option<&Failure>)) {
    let (mut state, mut step) = (State::default(), String::new());
    for entry in recorded(history) {
        state.apply(&entry);
        match &entry.record {
            Record::StepStarted { name, .. } => step = name.clone().unwrap_or_default(),
            Record::StepEnded { failure, .. } => look(&step, &state, failure.as_deref()),
            _ => {}
        }
    }
}

/// Each failed step's name, and its cause if one is found.
fn causes(history: &str) -> Vec<(String, Option<Diagnosis>)> {
    let (signatures, mut all) = (built_in(), Vec::new());
    at_each_step(history, |step, state, failure| {
        let Some(failure) = failure else { return };
        all.push((step.to_owned(), diagnose(state, failure, &signatures).filter(|found| !found.inconclusive)));
    });
    all
}

/// The cause of a regression's failure, as `hopcheck judge` finds it.
fn of_regression(name: &str) -> Diagnosis {
    let entries = recorded(&format!("regressions/{name}"));
    let Record::Header(header) = &entries[0].record else { panic!("{name} has no header") };
    let cell = Cell::from_stored(&header.ran).unwrap();
    let rules = Rules::of(&cell, &[], header.time_scale).unwrap();
    let mut found = None;
    let note = |entry: &Entry| {
        if let Record::Failed(failed) = &entry.record {
            found = found.take().or(failed.diagnosis.clone());
        }
    };
    Replay::new(&cell, &cell, None, &rules, note).unwrap().run(entries.iter().cloned());
    found.filter(|found| !found.inconclusive).unwrap_or_else(|| panic!("{name} gets no cause"))
}

/// The names of the signatures that a diagnosis rests on.
fn signatures_in(diagnosis: &Diagnosis, signatures: &Signatures) -> Vec<String> {
    let of_links = diagnosis.chain.iter().filter_map(|link| signatures.find(&link.evidence));
    of_links.map(|signature| signature.name.clone()).chain(diagnosis.signature.clone()).collect()
}

#[test]
fn each_way_to_break_a_cluster_gets_its_own_cause_or_none() {
    let causes = causes("healthy-trial");
    assert_eq!(causes.len(), TRIAL.len());
    let wrong = causes.iter().filter(|(way, diagnosis)| {
        let (_, words) = TRIAL.iter().find(|(name, _)| name == way).unwrap();
        match diagnosis {
            Some(found) => words.is_empty() || !words.iter().all(|words| found.cause.contains(words)),
            None => !words.is_empty(),
        }
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_cluster_that_is_healthy_again_gets_no_cause_whatever_is_suspected() {
    let (signatures, mut looks) = (built_in(), 0);
    at_each_step("healthy-trial", |step, state, _| {
        if step != "healthy" && !step.starts_with("after-") {
            return;
        }
        looks += 1;
        let objects = state.all_live().filter(|object| object.label(OWN_LABEL).is_none()).map(Suspect::object);
        let of_nodes = state
            .nodes
            .keys()
            .flat_map(|node| [Suspect::Node, Suspect::Dns, Suspect::Routing].map(|of| of(node.clone())));
        for suspect in objects.chain(of_nodes).chain([Suspect::Api]) {
            let failure = Failure::new("it took too long").suspecting([suspect.clone()]);
            let found = diagnose(state, &failure, &signatures).filter(|found| !found.inconclusive);
            assert!(found.is_none(), "{step}: {suspect:?}: {found:#?}");
        }
    });
    assert_eq!(looks, TRIAL.len() + 1);
}

#[test]
fn each_regression_gets_its_cause_and_a_fix() {
    let wrong = REGRESSIONS.into_iter().filter_map(|(name, words)| {
        let found = of_regression(name);
        let links = found.chain.iter().map(|link| format!("{}: {}", link.subject, link.evidence));
        let told = links.chain([found.cause.clone()]).collect::<Vec<_>>().join("\n");
        (!words.iter().all(|words| told.contains(words)) || found.fix.is_none()).then_some((name, told))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), []);
}

#[test]
fn each_staged_failure_gets_its_signature() {
    let signatures = built_in();
    let wrong = STAGED.into_iter().flat_map(causes).filter(|(step, diagnosis)| {
        !diagnosis.as_ref().is_some_and(|found| signatures_in(found, &signatures).contains(step) && found.fix.is_some())
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_signature_has_a_fix_and_is_found_in_a_real_history_or_listed_as_unrecorded() {
    let signatures = built_in();
    let histories = STAGED.into_iter().chain(["healthy-trial", "mount-denied"]);
    let found = histories.flat_map(causes).filter_map(|(_, diagnosis)| diagnosis);
    let found = found.chain(REGRESSIONS.map(|(name, _)| of_regression(name)));
    let seen: BTreeSet<_> = found.flat_map(|diagnosis| signatures_in(&diagnosis, &signatures)).collect();
    let unseen = signatures.all().iter().filter(|signature| !seen.contains(&signature.name));
    assert_eq!(unseen.map(|signature| signature.name.as_str()).collect::<Vec<_>>(), UNRECORDED);
    assert!(signatures.all().iter().all(|signature| signature.fix.is_some()));
}
