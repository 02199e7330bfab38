//! Diagnosis against histories that real k3s and RKE2 clusters left.

use super::*;
use crate::history::{Record, kinds};
use crate::testing::{recorded, state_of};

fn built_in() -> Signatures {
    Signatures::with_files([""; 0]).unwrap()
}

/// The state as the last failed step ended.
fn at_failure(history: &str) -> State {
    let entries = recorded(history);
    let ended = entries.iter().rposition(|entry| matches!(entry.record, Record::StepEnded { error: Some(_), .. }));
    state_of(&entries[..=ended.unwrap()])
}

fn subjects(diagnosis: &Diagnosis) -> Vec<&str> {
    diagnosis.chain.iter().map(|link| link.subject.split(' ').next().unwrap()).collect()
}

#[test]
fn a_stuck_hook_leads_to_the_policy_that_admitted_its_pod() {
    let suspects = vec![Suspect::Release { namespace: "default".into(), name: "app".into(), with_workloads: true }];
    let state = at_failure("rke2-hook");
    let failure = Failure::new("hooks failed: timed out").suspecting(suspects);
    let diagnosis = diagnose(&state, &failure, &built_in()).unwrap();
    assert_eq!(subjects(&diagnosis), ["Helm", "Job", "Pod", "PodSecurityPolicy"]);
    assert_eq!(diagnosis.signature.as_deref(), Some("root-image-under-policy"));
    assert!(are_hopeless(&state, &failure.suspects, &built_in()));

    // With no signature, the chain is the same, and it ends no wait.
    let unknown = diagnose(&state, &failure, &Signatures::default()).unwrap();
    assert_eq!(subjects(&unknown), subjects(&diagnosis));
    assert!(unknown.cause.contains("runAsNonRoot and image will run as root"));
    assert!(!are_hopeless(&state, &failure.suspects, &Signatures::default()));
}

#[test]
fn a_crash_loop_is_found_with_no_suspect() {
    let diagnosis = diagnose(&at_failure("rke2-webhook"), &Failure::default(), &built_in()).unwrap();
    assert_eq!(
        (subjects(&diagnosis), diagnosis.signature.as_deref()),
        (vec!["Unit", "Log"], Some("webhook-unreachable"))
    );
    assert!(diagnosis.chain[1].evidence.contains("level=fatal"));
}

#[test]
fn a_users_signature_comes_before_the_built_in_ones() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "- {name: ours, match: [networkPolicy, {regex: 'calling web.ook'}], cause: Known.}").unwrap();
    let diagnosis =
        diagnose(&at_failure("rke2-webhook"), &Failure::default(), &Signatures::with_files([&file]).unwrap());
    assert_eq!(diagnosis.unwrap().cause, "Known.");
}

#[test]
fn healthy_upgrades_are_never_hopeless_and_get_no_cause() {
    let signatures = built_in();
    for history in ["k3s-suc", "k3s-rollback", "rke2-cis", "rke2-join"] {
        let mut state = State::default();
        let mut looked = 0.0;
        let everything = |state: &State| -> Vec<Suspect> {
            let objects = [kinds::PLAN, kinds::JOB, kinds::DEPLOYMENT, kinds::POD]
                .into_iter()
                .flat_map(|kind| state.objects(kind));
            objects.map(Suspect::object).chain(state.nodes.keys().cloned().map(Suspect::Node)).collect()
        };
        for entry in recorded(history) {
            state.apply(&entry);
            // A wait gives up only on what stays hopeless for ten seconds.
            let is_due = entry.at >= looked + 2.0;
            looked = if is_due { entry.at } else { looked };
            for suspect in everything(&state).into_iter().filter(|_| is_due) {
                assert!(
                    !are_hopeless(&state, std::slice::from_ref(&suspect), &signatures),
                    "{history} at {}: {suspect:?}",
                    entry.at
                );
            }
        }
        assert!(diagnose(&state, &Failure::default(), &signatures).is_none(), "{history}");
    }
}

#[test]
fn the_most_specific_signature_wins() {
    for (evidence, signature) in [
        (
            r#"unable to build kubernetes objects from current release manifest: no matches for kind "X" in version "policy/v1beta1""#,
            Some("helm-stored-api-removed"),
        ),
        (r#"no matches for kind "PodSecurityPolicy" in version "policy/v1beta1""#, Some("api-removed")),
        (r#"no matches for kind "Plan" in version "upgrade.cattle.io/v1""#, Some("crd-missing")),
        (r#"pods "x" is forbidden: violates PodSecurity "restricted:latest""#, Some("pod-security-admission")),
        (r#"would violate PodSecurity "restricted:latest""#, None),
        (r#"no matches for kind "Deployment" in version "app/v1""#, None),
        (r#"no matches for kind "ConfigMapp" in version "v1""#, None),
        ("PodSecurityPolicy: unable to admit pod: []", None),
        ("post-upgrade hooks failed: timed out waiting for the condition", None),
    ] {
        assert_eq!(built_in().find(evidence).map(|found| found.name.as_str()), signature, "{evidence}");
    }
}
