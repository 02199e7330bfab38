//! Whether the kubelets, the controllers and the scheduler of an external cluster still run, by their Leases.
//!
//! A Node stays Ready for most of a minute after its kubelet has died, and with no access to units nothing else tells.
//! So each Lease must be renewed after the step began.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Suspect, Trouble, kinds};
use serde_json::Value;

use crate::api::{Api, Reply, Resource};
use crate::live::History;

/// A kubelet renews its Lease every ten seconds, and Kubernetes gives up on it after forty.
const PATIENCE: Duration = Duration::from_secs(40);
/// The leaders' Leases in kube-system, each with its name in `except`.
const LEADERS: [(&str, &str); 2] =
    [("kube-controller-manager", Trouble::CONTROLLERS), ("kube-scheduler", Trouble::SCHEDULING)];

/// What has been seen of each Lease in this step.
#[derive(Default)]
pub struct Renewals(HashMap<String, Seen>);

struct Seen {
    renew_time: String,
    since: Instant,
    was_renewed: bool,
}

impl Renewals {
    pub async fn look(&mut self, api: &Api, history: &History) -> Reply<Vec<Trouble>> {
        if history.read(|state| state.external.is_none() || state.is_forbidden(kinds::LEASE)) {
            return Ok(Vec::new());
        }
        let leases = Resource::built_in("coordination.k8s.io/v1", "Lease");
        let [of_nodes, of_system] = ["kube-node-lease", "kube-system"].map(|namespace| leases.path(Some(namespace)));
        let (of_nodes, of_system) = tokio::try_join!(api.try_get(&of_nodes), api.try_get(&of_system))?;
        let patience = history.time_scale.of(PATIENCE);

        let mut troubles = Vec::new();
        for lease in list(&of_nodes["items"]) {
            let node = lease.name();
            // A node that is not Ready is a flaw already.
            let is_ready =
                history.read(|state| state.object(kinds::NODE, node).is_some_and(|it| it.has_condition("Ready")));
            troubles.extend(self.doubt(lease, patience).filter(|_| is_ready).map(|is_underway| Trouble {
                what: format!("the kubelet of {node} has not renewed its Lease"),
                names: vec![format!("node/{node}")],
                suspect: Some(Suspect::Node(node.to_owned())),
                is_underway,
            }));
        }
        for (program, name) in LEADERS {
            let lease = list(&of_system["items"]).iter().find(|lease| lease.name() == program);
            troubles.extend(lease.and_then(|lease| self.doubt(lease, patience)).map(|is_underway| Trouble {
                what: format!("no {program} has renewed its Lease"),
                names: vec![name.to_owned()],
                suspect: None,
                is_underway,
            }));
        }
        Ok(troubles)
    }

    /// There is no doubt of a Lease that was renewed lately. For any other, this says whether it may just not be due.
    fn doubt(&mut self, lease: &Value, patience: Duration) -> Option<bool> {
        let renew_time = lease.text("/spec/renewTime");
        let now = |was_renewed| Seen { renew_time: renew_time.to_owned(), since: Instant::now(), was_renewed };
        let seen = self.0.entry(lease.title()).or_insert_with(|| now(false));
        if seen.renew_time != renew_time {
            *seen = now(true);
        }
        let is_recent = seen.since.elapsed() < patience;
        (!seen.was_renewed || !is_recent).then_some(is_recent)
    }
}
