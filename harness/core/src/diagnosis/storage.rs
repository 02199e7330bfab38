//! Follows a claim that its pod cannot use to its volume, its class and its provisioner.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{Walk, subject};
use crate::base::object::{Object, list};
use crate::history::kinds;
use crate::values::Selector;

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

impl<'a> Walk<'a> {
    pub(super) fn claim(&self, claim: &Value) -> Option<Chain<'a>> {
        let phase = claim.text("/status/phase");
        if phase == "Bound" {
            return None;
        }
        let cause = match claim.text("/spec/volumeName") {
            "" => self.unprovided(claim),
            name => self
                .missing("PersistentVolume", name)
                .or_else(|| self.taken(self.find("persistentvolume", name)?, claim)),
        };
        Some(above(Chain::new(subject(claim), &format!("is {phase}"), None), cause.or_else(|| self.event(claim))))
    }

    /// Why a claim that names no volume has been given none.
    fn unprovided(&self, claim: &Value) -> Option<Chain<'a>> {
        let class = claim.text("/spec/storageClassName");
        let volumes = self.all("persistentvolume")?;
        let kept_for_it = volumes.iter().filter(|volume| {
            let holder = &volume["spec"]["claimRef"];
            holder["name"] == claim.name() && holder["namespace"] == claim.namespace()
        });
        if let Some(released) = kept_for_it.into_iter().find_map(|volume| self.taken(volume, claim)) {
            return Some(released);
        }
        if class.is_empty() {
            return Some(self.fact(subject(claim), "has no StorageClass, and no free volume fits it"));
        }
        let Some(class) = self.find("storageclass", class) else { return self.missing("StorageClass", class) };
        let awaits_a_pod = class["volumeBindingMode"] == "WaitForFirstConsumer";
        let has_free_volume = volumes.iter().any(|volume| {
            volume["spec"]["storageClassName"] == class.name() && volume["status"]["phase"] == "Available"
        });
        match class.text("/provisioner") {
            NO_PROVISIONER if awaits_a_pod && has_free_volume => None,
            NO_PROVISIONER => {
                Some(self.fact(subject(class), "has no provisioner, and no free volume of it fits the claim"))
            }
            _ if awaits_a_pod && claim.annotation("volume.kubernetes.io/selected-node").is_none() => None,
            provisioner => {
                let silent =
                    || self.fact(subject(class), &format!("has the provisioner {provisioner}, which has not answered"));
                Some(self.event(claim).map_or_else(silent, Chain::conclusive))
            }
        }
    }

    /// A claim's volume that is tied to nodes of which none takes pods.
    pub(super) fn out_of_reach(&self, claim: &Value) -> Option<Chain<'a>> {
        let volume = self.find("persistentvolume", claim.text("/spec/volumeName"))?;
        let terms = list(&volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]);
        let mut nodes = self.all(kinds::NODE)?;
        nodes.retain(|node| terms.iter().filter_map(Selector::from_api).any(|term| term.matches(node.labels())));
        let wanted = list(&terms.first()?["matchExpressions"]).iter().map(|expression| {
            let values: Vec<_> = list(&expression["values"]).iter().map(|value| value.text("")).collect();
            format!("{} {} {}", expression.text("/key"), expression.text("/operator"), values.join(","))
                .trim()
                .to_owned()
        });
        let why = match &nodes[..] {
            [] => "which no node has".to_owned(),
            [only] if only["spec"]["unschedulable"] == true => format!("and {} is cordoned", only.name()),
            [only] if !only.has_condition("Ready") => format!("and {} is not Ready", only.name()),
            _ => return None,
        };
        Some(self.fact(subject(volume), &format!("is tied to {}, {why}", wanted.collect::<Vec<_>>().join(" and "))))
    }

    /// A volume stays with the claim that first had it, even once that is gone and another has its name.
    fn taken(&self, volume: &Value, claim: &Value) -> Option<Chain<'a>> {
        let holder = &volume["spec"]["claimRef"];
        let text = format!(
            "is {}, and still belongs to another claim, {}/{}",
            volume.text("/status/phase"),
            holder.text("/namespace"),
            holder.text("/name")
        );
        (!["", claim.uid()].contains(&holder.text("/uid"))).then(|| self.fact(subject(volume), &text))
    }
}
