//! A Service in front of the canary pods, and whether it and cluster DNS answer them.

use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Suspect, Trouble, kinds};
use serde_json::{Value, json};

use super::own::{self, CANARY, Own};
use crate::api::{Api, Reply, Resource};
use crate::live::History;

/// The scripts have this port too.
const PORT: u16 = 8080;
const NAMESPACE_OF_DNS: &str = "kube-system";

/// The Service in front of a round's pods. It is as new as they are, so it answers only if endpoints are still made,
/// and each node's proxy and cluster DNS still follow the API.
pub struct Service {
    /// Its cluster IP, or why it was refused.
    pub address: Result<String, String>,
    /// What DNS is asked for, as `NAME.NAMESPACE`, if the cluster is meant to have DNS.
    pub dns_name: Option<String>,
}

impl Service {
    pub async fn find_or_create(api: &Api, history: &History, own: Own<'_>) -> Reply<Self> {
        let name = own.name(CANARY);
        let listed = api.try_get(&own.place.services()).await?;
        let services = list(&listed["items"]);
        let service = match services.iter().find(|service| service.name() == name) {
            Some(service) => Ok(service.clone()),
            None => {
                // The proxies need not wait until the kubelets have told the API that the pods are ready.
                let spec = json!({"selector": own.labels(CANARY), "ports": [{"port": PORT}], "publishNotReadyAddresses": true});
                let service = json!({"metadata": {"name": name, "labels": own.labels(CANARY)}, "spec": spec});
                own::create(api, &own.place.services(), &service).await?
            }
        };
        let is_of_dns =
            |object: &Value| object.namespace() == NAMESPACE_OF_DNS && object.label("k8s-app") == Some("kube-dns");
        let serves_dns = |service: &Value| list(&service["spec"]["ports"]).iter().any(|port| port["port"] == 53);
        let of_system = match own.place.namespace.as_str() {
            NAMESPACE_OF_DNS => listed.clone(),
            _ => api.try_get(&Resource::built_in("v1", "Service").path(Some(NAMESPACE_OF_DNS))).await?,
        };
        // A cluster that was installed without DNS lacks nothing. One that has lost it does.
        let has_dns = list(&of_system["items"]).iter().any(serves_dns)
            || history.read(|state| state.ever(kinds::POD).any(|seen| is_of_dns(&seen.object)));
        let dns_name =
            if service.is_ok() { format!("{name}.{}", own.place.namespace) } else { "kubernetes.default".into() };
        let address = service.map(|service| service.text("/spec/clusterIP").to_owned());
        Ok(Self { address, dns_name: has_dns.then_some(dns_name) })
    }

    /// `printed` is what the script said in this node's pod, if it could be run.
    pub fn troubles(&self, node: &str, printed: Option<&str>) -> Vec<Trouble> {
        let trouble = |name: &str, what: String, suspect: Option<Suspect>| {
            let names = vec![name.to_owned(), format!("node/{node}")];
            Trouble { what, names, suspect, is_underway: false }
        };
        let of_service = match (&self.address, printed) {
            (Err(why), _) => Some(format!("a new Service was refused: {why}")),
            (_, None) => Some(format!("no pod on {node} could ask a new Service")),
            (Ok(address), Some(printed)) if reached(printed, address) => None,
            _ => Some(format!("a new Service does not answer a pod on {node}")),
        };
        let of_dns = self.dns_name.as_ref().and_then(|_| match printed {
            None => Some(format!("no pod on {node} could ask cluster DNS")),
            Some(printed) => Some(format!("cluster DNS {} a pod on {node}", self.fault_of_dns(printed)?)),
        });
        let of_service = of_service
            .map(|what| trouble(Trouble::SERVICE, what, self.address.is_ok().then(|| Suspect::Routing(node.into()))));
        of_service
            .into_iter()
            .chain(of_dns.map(|what| trouble(Trouble::DNS, what, Some(Suspect::Dns(node.into())))))
            .collect()
    }

    fn fault_of_dns(&self, printed: &str) -> Option<&'static str> {
        // The reply begins with the address of the server itself.
        let answer = printed.lines().skip_while(|line| !line.starts_with("dns Name:"));
        let found: Vec<_> = answer.filter_map(|line| line.strip_prefix("dns Address:")).map(str::trim).collect();
        match &self.address {
            _ if found.is_empty() && printed.contains("NXDOMAIN") => Some("denies that a Service exists to"),
            _ if found.is_empty() => Some("gives no address to"),
            Ok(address) if !found.contains(&address.as_str()) => Some("gives a wrong address to"),
            _ => None,
        }
    }
}

/// Whether canary-fetch.sh has printed that a canary answers at this address.
pub fn reached(printed: &str, address: &str) -> bool {
    printed.lines().any(|line| line.strip_prefix("reached ") == Some(address))
}
