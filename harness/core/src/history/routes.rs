//! Which node asks which addresses for an `http` check. No address is given out that is not the cluster's own.

use std::net::{IpAddr, SocketAddr};

use serde_json::Value;

use super::{HttpRequest, HttpResult, HttpTarget, Sight, State, Via, kinds};
use crate::base::object::{Object, list};

#[derive(Debug)]
pub struct Routes {
    /// The Host header, unless that is the address.
    pub host: Option<String>,
    /// Each node that asks, and what it asks.
    pub by_node: Vec<(String, Vec<SocketAddr>)>,
}

impl HttpRequest {
    /// It goes by the objects as they were last seen, so that it can go on while the API is down.
    pub fn routes(&self, state: &State) -> Result<Routes, HttpResult> {
        let object = state.object(self.kind(), &self.title()).ok_or_else(|| match state.sight(self.kind()) {
            Sight::NotYet | Sight::Blind(_) => HttpResult::Unasked(format!("{self} cannot be looked up")),
            _ => self.lacks("does not exist"),
        })?;
        let nodes: Vec<_> = self.nodes.iter().collect();
        let nodes: Vec<_> = state.present_nodes(&nodes).map(|node| node.name.clone()).collect();
        let own_addresses = || nodes.iter().map(|node| state.address_of(node)?.parse::<IpAddr>().ok());
        let from_each = |addresses: Vec<IpAddr>, port| {
            vec![addresses.into_iter().map(|ip| (ip, port).into()).collect(); nodes.len()]
        };
        let addresses: Vec<Vec<SocketAddr>> = match self.target {
            HttpTarget::Ingress => {
                from_each(self.published(object, state)?, self.port.unwrap_or(if self.has_tls { 443 } else { 80 }))
            }
            HttpTarget::Service(via) => {
                let port = self.port_of(object)?;
                let number = |key| u16::try_from(port.number(key)).ok().filter(|number| *number > 0);
                let own_port = number("/port").unwrap_or_default();
                match via.unwrap_or_else(|| way_of(object)) {
                    Via::ClusterIp => {
                        from_each(vec![cluster_ip(object).ok_or_else(|| self.lacks("has no cluster IP"))?], own_port)
                    }
                    Via::LoadBalancer if way_of(object) != Via::LoadBalancer => {
                        return Err(self.lacks("is no LoadBalancer"));
                    }
                    Via::LoadBalancer => from_each(self.published(object, state)?, own_port),
                    Via::NodePort => {
                        let port = number("/nodePort").ok_or_else(|| self.lacks("has no node port"))?;
                        let unknown = || HttpResult::Unasked("the address of a node is not known".into());
                        let mut all: Vec<_> = own_addresses().collect::<Option<_>>().ok_or_else(unknown)?;
                        // A node's request to itself would pass by the rules that a client's meets.
                        all.rotate_left(nodes.len().min(1));
                        all.into_iter().map(|next| vec![(next, port).into()]).collect()
                    }
                }
            }
        };
        let of_rules = list(&object["spec"]["rules"]).first().map(|rule| rule.text("/host").replacen('*', "any", 1));
        let host = self.host.clone().or(of_rules.filter(|host| !host.is_empty()));
        Ok(Routes { host, by_node: nodes.iter().cloned().zip(addresses).collect() })
    }

    fn lacks(&self, what: &str) -> HttpResult {
        HttpResult::NoAddress(format!("{self} {what}"))
    }

    fn port_of<'a>(&self, service: &'a Value) -> Result<&'a Value, HttpResult> {
        let mut ports = list(&service["spec"]["ports"]).iter().filter(|port| port.text("/protocol") == "TCP");
        let found = ports.find(|port| self.port.is_none_or(|wanted| port.number("/port") == u64::from(wanted)));
        found.ok_or_else(|| self.lacks("has no such TCP port"))
    }

    /// The addresses in the object's status. Anyone may write any there, so each must be a node's or a Service's.
    fn published(&self, object: &Value, state: &State) -> Result<Vec<IpAddr>, HttpResult> {
        let entries = list(&object["status"]["loadBalancer"]["ingress"]).iter();
        let named = entries.map(|entry| entry["ip"].as_str().unwrap_or(entry.text("/hostname")));
        // Nodes are known by their IPv4 addresses alone.
        let named: Vec<_> = named.filter(|address| !address.contains(':')).collect();
        if named.is_empty() {
            return Err(self.lacks("has no address in its status"));
        }
        let is_own = |address: &&str| {
            let mut nodes = state.nodes.values().filter(|node| !node.is_removed());
            nodes.any(|node| state.address_of(&node.name) == Some(address))
                || state.objects(kinds::SERVICE).any(|service| service.text("/spec/clusterIP") == *address)
        };
        let parse = |address: &str| {
            let foreign = || {
                format!(
                    "{self} has the address {address}, and only those of the cluster's nodes and Services are asked"
                )
            };
            Some(address).filter(is_own).and_then(|own| own.parse().ok()).ok_or_else(|| HttpResult::Unasked(foreign()))
        };
        named.into_iter().map(parse).collect()
    }
}

fn way_of(service: &Value) -> Via {
    match service.text("/spec/type") {
        "LoadBalancer" => Via::LoadBalancer,
        "NodePort" => Via::NodePort,
        _ => Via::ClusterIp,
    }
}

fn cluster_ip(service: &Value) -> Option<IpAddr> {
    service.text("/spec/clusterIP").parse().ok()
}
