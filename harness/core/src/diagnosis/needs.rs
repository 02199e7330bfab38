//! What a pod needs before it can start: its claims, ConfigMaps, Secrets, account, classes and images.

use std::collections::BTreeSet;

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::Walk;
use crate::base::object::{Object, list};
use crate::history::{asked_image, kinds};

const PULL_FAILURES: [&str; 3] = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"];

impl<'a> Walk<'a> {
    /// The object that keeps this pod from starting, if one does.
    pub(super) fn unmet_need(&self, pod: &Value) -> Option<Chain<'a>> {
        let is_held_back = |container: &Value| {
            matches!(container.text("/state/waiting/reason"), "ContainerCreating" | "CreateContainerConfigError")
        };
        let has_begun = pod.containers().any(|container| !container["state"]["waiting"].is_object());
        if has_begun && !pod.containers().any(is_held_back) {
            return None;
        }
        let title = |name: &str| format!("{}/{name}", pod.namespace());
        let claims = list(&pod["spec"]["volumes"]).iter().filter_map(|volume| {
            let generated = volume["ephemeral"].is_object().then(|| format!("{}-{}", pod.name(), volume.text("/name")));
            volume["persistentVolumeClaim"]["claimName"].as_str().map(str::to_owned).or(generated)
        });
        let mut of_claims = claims.filter_map(|name| match self.find("persistentvolumeclaim", &title(&name)) {
            Some(claim) => {
                self.object(claim).or_else(|| self.out_of_reach(claim).filter(|_| pod["spec"]["nodeName"].is_null()))
            }
            None => self.missing("PersistentVolumeClaim", &title(&name)),
        });
        // Only a node looks for these, so they do not keep a pod from being scheduled.
        let mounted = references(&pod["spec"]).into_iter().filter(|_| pod.containers().next().is_some());
        let mut missing = mounted.filter_map(|(kind, name)| self.missing(kind, &title(name)));
        of_claims.find(Chain::is_explained).or_else(|| missing.next())
    }

    /// The object without which the API refuses a pod with this spec.
    pub(super) fn missing_for_admission(&self, spec: &Value, namespace: &str) -> Option<Chain<'a>> {
        let account = spec["serviceAccountName"].as_str().unwrap_or("default");
        self.missing("ServiceAccount", &format!("{namespace}/{account}"))
    }

    /// The chain for an object that is known not to exist, with what removed it if that is known.
    pub(super) fn missing(&self, kind: &str, title: &str) -> Option<Chain<'a>> {
        let is_missing = self.all(&kind.to_lowercase())?.iter().all(|object| object.title() != title);
        is_missing.then(|| {
            above(
                self.fact(format!("{kind} {title}"), "is needed and does not exist"),
                self.dropped_by_helm(kind, title),
            )
        })
    }

    /// The nodes that lack the image which this container waits for, and those that have it.
    pub(super) fn image(&self, pod: &Value, container: &Value) -> Option<Chain<'a>> {
        let lacks = |container: &Value| PULL_FAILURES.contains(&container.text("/state/waiting/reason"));
        let image = lacks(container).then(|| asked_image(pod, container.text("/name")))?;
        let nodes_where = |holds: &dyn Fn(&Value) -> bool| -> BTreeSet<&str> {
            let pods = self.state.objects(kinds::POD).filter(|pod| {
                pod.containers().any(|container| asked_image(pod, container.text("/name")) == image && holds(container))
            });
            pods.filter_map(|pod| Some(self.node_called(pod.text("/spec/nodeName"))?.name.as_str())).collect()
        };
        let lacking = nodes_where(&lacks);
        let having = &nodes_where(&|container| container["state"]["running"].is_object()) - &lacking;
        lacking.first()?;
        let mut text = format!("is missing on {}", joined(&lacking));
        if !having.is_empty() {
            text += &format!(", and runs on {}", joined(&having));
        }
        let mut chain = self.fact(format!("image {image}"), &text);
        // The container's own reason names the failure.
        chain.signature = None;
        Some(chain)
    }
}

fn joined(names: &BTreeSet<&str>) -> String {
    crate::base::text::some_of(names.iter().map(|name| (*name).to_owned()), ", ")
}

/// The ConfigMaps and Secrets that a pod's spec cannot do without, each with its kind.
fn references(spec: &Value) -> Vec<(&'static str, &str)> {
    let containers = || list(&spec["initContainers"]).iter().chain(list(&spec["containers"]));
    let is_mounted = |volume: &&Value| {
        containers().flat_map(|container| list(&container["volumeMounts"])).any(|mount| mount["name"] == volume["name"])
    };
    let volumes = || list(&spec["volumes"]).iter().filter(is_mounted);
    let holders = volumes()
        .chain(volumes().flat_map(|volume| list(&volume["projected"]["sources"])))
        .chain(containers().flat_map(|container| list(&container["envFrom"])))
        .chain(containers().flat_map(|container| list(&container["env"])).map(|variable| &variable["valueFrom"]));
    let keys = [
        ("ConfigMap", "configMap"),
        ("ConfigMap", "configMapRef"),
        ("ConfigMap", "configMapKeyRef"),
        ("Secret", "secret"),
        ("Secret", "secretRef"),
        ("Secret", "secretKeyRef"),
    ];
    let all = holders.flat_map(|holder| keys.map(|(kind, key)| (kind, &holder[key])));
    let needed = all.filter(|(_, reference)| reference["optional"] != true);
    needed
        .filter_map(|(kind, reference)| Some((kind, reference["name"].as_str().or(reference["secretName"].as_str())?)))
        .collect()
}
