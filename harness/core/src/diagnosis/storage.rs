//! Follows a claim that is not bound to its volume, its class and its provisioner.

use serde_json::Value;

use super::chain::{Chain, above};
use super::walk::{Walk, subject};
use crate::base::object::Object;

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
