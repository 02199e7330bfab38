//! Proves that the CIS admission policy bites.

use hopcheck_core::history::{Done, Stop};
use serde_json::{Value, json};

use super::Nodes;
use crate::api::{Api, Resource};
use crate::cluster::POLL;
use crate::distro::{Member, cis};

/// Admins may use any PodSecurityPolicy, so the proof asks as the controller that creates Jobs' pods.
const ORDINARY_CREATOR: &str = "system:serviceaccount:kube-system:job-controller";

impl Nodes<'_> {
    /// Each of these servers that has the profile must refuse a privileged pod and admit a restricted one.
    pub async fn prove_policy(&self, members: &[Member]) -> Done {
        for server in members.iter().filter(|member| member.role.serves_api()) {
            let Some(profile) = &server.settings.cis else { continue };
            let mut namespaces = ["kube-public", "kube-node-lease", "default"].into_iter();
            let namespace = namespaces.find(|name| !profile.exempt.iter().any(|exempt| exempt.0 == *name));
            let namespace = namespace
                .ok_or_else(|| Stop::failed("every namespace is exempt, so the CIS policy cannot be proved"))?;
            let api = self.session.api().of_server(server.node.clone());
            // A policy that was just created takes a moment to reach admission.
            while let Some(flaw) = find_flaw(&api, namespace, server).await {
                self.session.waiter.doing(format!("the CIS policy of {} {flaw}", server.name()));
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(())
    }
}

async fn find_flaw(api: &Api, namespace: &str, server: &Member) -> Option<String> {
    let pods = Resource::built_in("v1", "Pod").path(Some(namespace));
    let dry_run = async |security: Value| {
        let container = json!({"name": "proof", "image": "proof", "securityContext": security});
        let pod = json!({"metadata": {"name": "hopcheck-proof"}, "spec": {"containers": [container]}});
        api.dry_run(&pods, &pod, Some(ORDINARY_CREATOR)).await
    };
    let by_policy = |refusal: &str| refusal.contains("PodSecurity") || refusal.contains("pod security policy");
    match dry_run(json!({"privileged": true})).await {
        Ok(()) => return Some("admitted a privileged pod".into()),
        Err(error) if !by_policy(&error.to_string()) => return Some(format!("could not be tried: {error}")),
        Err(_) => {}
    }
    let mut restricted = json!({
        "runAsNonRoot": true,
        "runAsUser": 1000,
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
    });
    if !cis::uses_psp(&server.release.version) {
        restricted["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    // A webhook runs after the policy, so its refusal means that the policy had none.
    let refusal = dry_run(restricted).await.err().filter(|error| !error.to_string().contains("webhook"));
    refusal.map(|error| format!("refused a restricted pod: {error}"))
}
