//! `webhook`: a real admission webhook, served over TLS by a pod behind a Service. The server is node/webhook.py.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::{Answer, WEBHOOK_PREFIX};
use hopcheck_core::history::{Done, Suspect, kinds};
use hopcheck_core::scenario::step::{Behaviour, FailurePolicy, Webhook, WebhookType};
use hopcheck_core::values::Operation;
use serde_json::{Value, json};

use super::objects::apply;
use crate::api::Resource;
use crate::cluster::{Cluster, POLL, PYTHON_IMAGE};
use crate::pki::Authority;

/// Exempt from every CIS policy, and there before any webhook could refuse to create it.
const NAMESPACE: &str = "kube-system";
/// On the webhook's own objects, which no webhook of ours applies to.
const OWN_LABEL: &str = "hopcheck.local/webhook";
const PROBE_LABEL: &str = "hopcheck.local/probe";

struct Setup<'a> {
    step: &'a Webhook,
    name: String,
    /// Tells this configuration from any earlier one of the same name.
    edition: String,
}

pub async fn perform(cluster: &Cluster<'_>, step: &Webhook) -> Done {
    let setup =
        Setup { step, name: format!("{WEBHOOK_PREFIX}{}", step.name.0), edition: format!("{:08x}", fastrand::u32(..)) };
    let hostnames: Vec<_> = cluster
        .select(&step.nodes)?
        .into_iter()
        .filter(|_| !step.nodes.is_empty())
        .map(|member| member.hostname)
        .collect();
    let authority = setup.certificate_authority(cluster).await?;
    apply(cluster, &[setup.service(), setup.deployment(1, &hostnames)]).await?;
    setup.await_replicas(cluster, 1).await?;
    apply(cluster, &[setup.configuration(&authority)]).await?;
    setup.await_probe(cluster, &format!("reached /probe/{}", setup.edition)).await?;
    if step.behaviour == Behaviour::Down {
        apply(cluster, &[setup.deployment(0, &hostnames)]).await?;
        setup.await_replicas(cluster, 0).await?;
        setup.await_probe(cluster, "failed calling webhook").await?;
    }
    Ok(())
}

impl Setup<'_> {
    fn metadata(&self) -> Value {
        json!({"name": self.name, "namespace": NAMESPACE, "labels": self.labels()})
    }

    fn labels(&self) -> Value {
        json!({OWN_LABEL: self.step.name.0})
    }

    /// In base64. It is made with the server's Secret, the first time that this name is used.
    async fn certificate_authority(&self, cluster: &Cluster<'_>) -> Done<String> {
        let secret =
            match cluster.api().get(&Resource::built_in("v1", "Secret").object_path(Some(NAMESPACE), &self.name)).await
            {
                Ok(existing) => existing,
                Err(_) => {
                    let secret = self.secret()?;
                    apply(cluster, std::slice::from_ref(&secret)).await?;
                    secret
                }
            };
        Ok(secret.text("/data/ca.crt").to_owned())
    }

    fn secret(&self) -> Result<Value> {
        let authority = Authority::new("hopcheck webhook")?;
        let server = authority.issue(&self.name, None, &[&format!("{}.{NAMESPACE}.svc", self.name)])?;
        let [authority, certificate, key] =
            [authority.identity().certificate, server.certificate, server.key].map(|pem| BASE64.encode(pem));
        Ok(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": self.metadata(), "data": {"ca.crt": authority, "tls.crt": certificate, "tls.key": key}}),
        )
    }

    fn service(&self) -> Value {
        let spec = json!({"selector": self.labels(), "ports": [{"port": 443, "targetPort": 8443, "protocol": "TCP"}]});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": self.metadata(), "spec": spec})
    }

    fn deployment(&self, replicas: u8, hostnames: &[String]) -> Value {
        let mut pod = json!({
            "automountServiceAccountToken": false,
            "containers": [{
                "name": self.name,
                "image": PYTHON_IMAGE,
                "env": [{"name": "NAME", "value": self.step.name.0}],
                "readinessProbe": {"tcpSocket": {"port": 8443}, "periodSeconds": 1, "timeoutSeconds": 5},
                "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            }],
            "volumes": [{"name": "tls", "secret": {"secretName": self.name}}],
        });
        if !hostnames.is_empty() {
            let term =
                json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": hostnames}]});
            pod["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
        }
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": self.labels()}, "template": {"metadata": {"labels": self.labels()}, "spec": pod}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": self.metadata(), "spec": spec})
    }

    /// The scenario's webhook, and beside it one that only the probe sets off.
    fn configuration(&self, authority: &str) -> Value {
        let step = self.step;
        let webhook = |name: &str, path: &str, rules: Value, selector: Vec<Value>, policy: &str, seconds: u64| {
            json!({
                "name": format!("{name}.hopcheck.local"),
                "clientConfig": {"caBundle": authority, "service": {"namespace": NAMESPACE, "name": self.name, "path": path}},
                "rules": rules,
                "objectSelector": {"matchExpressions": selector},
                "failurePolicy": policy,
                "timeoutSeconds": seconds,
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
            })
        };
        let operations =
            if step.operations.is_empty() { &[Operation::Create, Operation::Update] } else { &step.operations[..] };
        let rule = |resource: &String| {
            let (resource, group) = resource.split_once('.').unwrap_or((resource, "*"));
            json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": operations.iter().map(|each| each.in_api()).collect::<Vec<_>>()})
        };
        let path = match (step.behaviour, step.kind) {
            (Behaviour::Deny, _) => "/deny",
            (Behaviour::Hang, _) => "/hang",
            (_, WebhookType::Mutating) => "/mutate",
            (_, WebhookType::Validating) => "/allow",
        };
        let mut selector = step.selector.as_ref().map_or(Vec::new(), |selector| selector.expressions());
        selector.push(json!({"key": OWN_LABEL, "operator": "DoesNotExist"}));
        let policy = if step.failure_policy == FailurePolicy::Fail { "Fail" } else { "Ignore" };
        let own = webhook(
            &step.name.0,
            path,
            step.resources.iter().map(rule).collect(),
            selector,
            policy,
            step.timeout.as_ref().map_or(10, |time| time.0.as_secs()),
        );
        let probe_rules =
            json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}]);
        let probe_selector = vec![json!({"key": PROBE_LABEL, "operator": "In", "values": [self.edition]})];
        let probe = webhook(
            &format!("probe.{}", step.name.0),
            &format!("/probe/{}", self.edition),
            probe_rules,
            probe_selector,
            "Fail",
            2,
        );
        let kind = if step.kind == WebhookType::Mutating {
            "MutatingWebhookConfiguration"
        } else {
            "ValidatingWebhookConfiguration"
        };
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": self.name}, "webhooks": [own, probe]})
    }

    async fn await_replicas(&self, cluster: &Cluster<'_>, replicas: u64) -> Done {
        let title = format!("{NAMESPACE}/{}", self.name);
        cluster.recorder.catch_up(cluster.api(), &[hopcheck_core::history::Source::kind(kinds::DEPLOYMENT)]).await;
        cluster
            .waiter
            .until(|state| match state.object(kinds::DEPLOYMENT, &title) {
                Some(deployment) if deployment.is_rolled_out() && deployment.number("/spec/replicas") == replicas => {
                    Answer::met("")
                }
                deployment => Answer::pending("the webhook's pod was not as asked")
                    .waiting_on(deployment.map(Suspect::object).into_iter().collect()),
            })
            .await
    }

    /// Waits until every server's answer to the probe says `expected`, which proves that it has this configuration.
    async fn await_probe(&self, cluster: &Cluster<'_>, expected: &str) -> Done {
        let probe = json!({"metadata": {"name": "hopcheck-probe", "labels": {OWN_LABEL: self.step.name.0, PROBE_LABEL: self.edition}}});
        let path = Resource::built_in("v1", "ConfigMap").path(Some(NAMESPACE));
        for server in cluster.servers() {
            let api = cluster.api().of_server(server.node.clone());
            loop {
                let answer = api
                    .dry_run(&path, &probe, None)
                    .await
                    .err()
                    .map_or("it was not called".into(), |error| error.to_string());
                if answer.contains(expected) {
                    break;
                }
                cluster.waiter.doing(format!("the webhook was not as asked for {}: {answer}", server.name()));
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(())
    }
}
