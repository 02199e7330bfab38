//! `webhook`: a real admission webhook, served over TLS by a pod behind a Service. The server is node/webhook.py.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hopcheck_core::base::object::Object;
use hopcheck_core::check::{Answer, WEBHOOK_PREFIX};
use hopcheck_core::history::{Done, Source, State, Suspect, kinds};
use hopcheck_core::scenario::step::{Behaviour, FailurePolicy, Webhook, WebhookType};
use hopcheck_core::values::Operation;
use serde_json::{Value, json};

use super::Context;
use crate::api::Resource;
use crate::cluster::{Nodes, POLL, PYTHON_IMAGE, Session};
use crate::pki::Authority;

/// This namespace is exempt from every CIS policy, and there before any webhook could refuse to create it.
const NAMESPACE: &str = "kube-system";
/// This label is on the webhook's own objects, which no webhook of ours applies to.
const OWN_LABEL: &str = "hopcheck.local/webhook";
const CERTIFICATE_LABEL: &str = "hopcheck.local/certificate";
const PROBE_LABEL: &str = "hopcheck.local/probe";

struct Setup<'a> {
    step: &'a Webhook,
    name: String,
    /// Tells this configuration from any earlier one of the same name.
    edition: String,
}

pub async fn perform(context: Context<'_>, step: &Webhook) -> Done {
    let session = context.session;
    let nodes = context.nodes()?;
    let name = format!("{WEBHOOK_PREFIX}{}", step.name.0);
    let setup = Setup { step, name, edition: format!("{:08x}", fastrand::u32(..)) };
    let chosen = if step.nodes.is_empty() { Vec::new() } else { nodes.select(&step.nodes)? };
    let hostnames: Vec<_> = chosen.into_iter().map(|member| member.hostname).collect();
    let authority = setup.certificate_authority(session).await?;
    session.apply(&[setup.service(), setup.deployment(1, &hostnames)]).await?;
    setup.await_replicas(session, 1).await?;
    session.apply(&[setup.configuration(&authority)]).await?;
    // A refused certificate is told with the address that was called, so each of these answers names the edition.
    let outcome = match step.behaviour {
        Behaviour::Untrusted => "certificate signed by unknown authority",
        Behaviour::Expired => "certificate has expired",
        Behaviour::Allow | Behaviour::Deny | Behaviour::Hang | Behaviour::Down => "reached /probe/",
    };
    setup.await_probe(session, nodes, &[outcome, &format!("/probe/{}", setup.edition)]).await?;
    if step.behaviour == Behaviour::Down {
        session.apply(&[setup.deployment(0, &hostnames)]).await?;
        setup.await_replicas(session, 0).await?;
        setup.await_probe(session, nodes, &["failed calling webhook"]).await?;
    }
    Ok(())
}

/// The keys of the webhook's Secret that hold the certificate of this behaviour, and its private key.
fn keys_in_secret(behaviour: Behaviour) -> [&'static str; 2] {
    match behaviour {
        Behaviour::Untrusted => ["untrusted.crt", "untrusted.key"],
        Behaviour::Expired => ["expired.crt", "expired.key"],
        Behaviour::Allow | Behaviour::Deny | Behaviour::Hang | Behaviour::Down => ["tls.crt", "tls.key"],
    }
}

impl Setup<'_> {
    fn metadata(&self) -> Value {
        json!({"name": self.name, "namespace": NAMESPACE, "labels": self.labels()})
    }

    fn labels(&self) -> Value {
        json!({OWN_LABEL: self.step.name.0})
    }

    /// The Service selects by certificate too. Else it would lead to the old pod and the new one during a rollout, and
    /// the probe could reach the new one while the next step still reaches the old.
    fn pod_labels(&self) -> Value {
        let [certificate, _] = keys_in_secret(self.step.behaviour);
        json!({OWN_LABEL: self.step.name.0, CERTIFICATE_LABEL: certificate})
    }

    /// Returns the authority's certificate in base64. It is made with the server's Secret when this name is first used.
    async fn certificate_authority(&self, session: &Session<'_>) -> Done<String> {
        let path = Resource::built_in("v1", "Secret").object_path(Some(NAMESPACE), &self.name);
        let secret = match session.api().get(&path).await {
            Ok(existing) => existing,
            Err(_) => {
                let secret = self.secret()?;
                session.apply(std::slice::from_ref(&secret)).await?;
                secret
            }
        };
        Ok(secret.text("/data/ca.crt").to_owned())
    }

    /// The Secret has a certificate for each behaviour, so that the authority stays the same when that changes.
    fn secret(&self) -> Result<Value> {
        let authority = Authority::new("hopcheck webhook")?;
        let host = format!("{}.{NAMESPACE}.svc", self.name);
        let identities = [
            (Behaviour::Allow, authority.issue(&self.name, None, &[&host])?),
            (Behaviour::Untrusted, Authority::new("another authority")?.issue(&self.name, None, &[&host])?),
            (Behaviour::Expired, authority.issue_expired(&self.name, &[&host])?),
        ];
        let mut data = json!({"ca.crt": BASE64.encode(authority.identity().certificate)});
        for (behaviour, identity) in identities {
            let [certificate, key] = keys_in_secret(behaviour);
            data[certificate] = BASE64.encode(identity.certificate).into();
            data[key] = BASE64.encode(identity.key).into();
        }
        Ok(json!({"apiVersion": "v1", "kind": "Secret", "metadata": self.metadata(), "data": data}))
    }

    fn service(&self) -> Value {
        let ports = json!([{"port": 443, "targetPort": 8443, "protocol": "TCP"}]);
        let spec = json!({"selector": self.pod_labels(), "ports": ports});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": self.metadata(), "spec": spec})
    }

    fn deployment(&self, replicas: u8, hostnames: &[String]) -> Value {
        let [certificate, key] = keys_in_secret(self.step.behaviour);
        let items = json!([{"key": certificate, "path": "tls.crt"}, {"key": key, "path": "tls.key"}]);
        let mut pod = json!({
            "automountServiceAccountToken": false,
            "containers": [{
                "name": self.name,
                "image": PYTHON_IMAGE,
                "env": [{"name": "NAME", "value": self.step.name.0}],
                "readinessProbe": {"tcpSocket": {"port": 8443}, "periodSeconds": 1, "timeoutSeconds": 5},
                "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            }],
            "volumes": [{"name": "tls", "secret": {"secretName": self.name, "items": items}}],
        });
        if !hostnames.is_empty() {
            let term =
                json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": hostnames}]});
            let required = json!({"nodeSelectorTerms": [term]});
            pod["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}});
        }
        let spec = json!({
            "replicas": replicas,
            "selector": {"matchLabels": self.labels()},
            "template": {"metadata": {"labels": self.pod_labels()}, "spec": pod},
        });
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": self.metadata(), "spec": spec})
    }

    /// The scenario's webhook, and beside it one that only the probe sets off.
    fn configuration(&self, authority: &str) -> Value {
        let step = self.step;
        let webhook = |name: &str, path: &str, rules: Value, selector: Vec<Value>, policy: &str, seconds: u64| {
            let service = json!({"namespace": NAMESPACE, "name": self.name, "path": path});
            json!({
                "name": format!("{name}.hopcheck.local"),
                "clientConfig": {"caBundle": authority, "service": service},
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
        let operations: Vec<_> = operations.iter().map(|each| each.in_api()).collect();
        let rule = |resource: &String| {
            let (resource, group) = resource.split_once('.').unwrap_or((resource, "*"));
            json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": operations})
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
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": self.name},
            "webhooks": [own, probe],
        })
    }

    async fn await_replicas(&self, session: &Session<'_>, replicas: u64) -> Done {
        let title = format!("{NAMESPACE}/{}", self.name);
        let is_as_asked = |state: &State| match state.object(kinds::DEPLOYMENT, &title) {
            Some(deployment) if deployment.is_rolled_out() && deployment.number("/spec/replicas") == replicas => {
                Answer::met("")
            }
            deployment => Answer::pending("the webhook's pod was not as asked")
                .waiting_on(deployment.map(Suspect::object).into_iter().collect()),
        };
        session.until(&[Source::kind(kinds::DEPLOYMENT)], is_as_asked).await
    }

    /// Waits until every server's answer to the probe says all that is `expected`, which proves that it has this configuration.
    async fn await_probe(&self, session: &Session<'_>, nodes: &Nodes<'_>, expected: &[&str]) -> Done {
        let labels = json!({OWN_LABEL: self.step.name.0, PROBE_LABEL: self.edition});
        let probe = json!({"metadata": {"name": "hopcheck-probe", "labels": labels}});
        let path = Resource::built_in("v1", "ConfigMap").path(Some(NAMESPACE));
        for server in nodes.api_servers() {
            let api = session.api().of_server(server.node.clone());
            loop {
                let answer = api
                    .dry_run(&path, &probe, None)
                    .await
                    .err()
                    .map_or("it was not called".into(), |error| error.to_string());
                if expected.iter().all(|words| answer.contains(words)) {
                    break;
                }
                session.waiter.doing(format!("the webhook was not as asked for {}: {answer}", server.name()));
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(())
    }
}
