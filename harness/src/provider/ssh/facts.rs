//! What a listed machine says of itself.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Host;

const CAP_SYS_RESOURCE: u64 = 1 << 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    /// What `uname -m` prints.
    pub machine: String,
    /// The name of its operating system.
    pub system: String,
    pub is_container: bool,
    pub is_restricted: bool,
    /// It has a busybox that can make hopcheck's images.
    pub has_busybox: bool,
    /// Its address for the other nodes, and the interface which has that.
    pub address: Ipv4Addr,
    pub interface: String,
    /// The port of its sshd, which need not be the one that hopcheck connects to.
    pub ssh_port: u16,
}

impl Facts {
    /// Reads the output of describe.sh. Unless the hosts file gives the node's address, it is the one at which the SSH
    /// connection arrived, or else that of the default route's interface.
    pub fn parse(described: &str, host: &Host) -> Result<Self> {
        let all =
            |name: &'static str| described.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='));
        let one = |name| all(name).next().unwrap_or_default();
        let addresses: Vec<(Ipv4Addr, &str)> = all("address")
            .filter_map(|line| line.split_once(' ').and_then(|(address, name)| Some((address.parse().ok()?, name))))
            .collect();
        let connection: Vec<_> = one("connection").split(' ').collect();
        let with = |wanted: Option<Ipv4Addr>| addresses.iter().find(|(address, _)| Some(*address) == wanted);
        let known = || addresses.iter().map(|(address, _)| address.to_string()).collect::<Vec<_>>().join(", ");
        let (address, interface) = match host.node_address {
            Some(given) => with(Some(given))
                .with_context(|| format!("its `node-address` is {given}, but its interfaces have {}", known()))?,
            None => with(connection.get(2).and_then(|own| own.parse().ok()))
                .or(addresses.iter().find(|(_, interface)| *interface == one("default")))
                .context("its address for the other nodes is not plain; give an IPv4 `node-address`")?,
        };
        Ok(Self {
            machine: one("machine").to_owned(),
            system: one("system").to_owned(),
            is_container: !matches!(one("container"), "" | "none"),
            is_restricted: u64::from_str_radix(one("capabilities"), 16).is_ok_and(|held| held & CAP_SYS_RESOURCE == 0),
            has_busybox: !one("busybox").is_empty(),
            address: *address,
            interface: (*interface).to_owned(),
            ssh_port: connection.get(3).and_then(|port| port.parse().ok()).unwrap_or(22),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(arrived_at: &str, given: Option<&str>) -> Result<String, String> {
        let described = format!(
            "connection=192.0.2.9 5000 {arrived_at} 22\ndefault=eth0\naddress=10.0.0.5 eth0\naddress=10.1.0.5 eth1\n"
        );
        let host = serde_json::json!({
            "name": "a", "address": "a", "node_address": given, "accepts_new_host_key": false, "labels": {},
        });
        let facts = Facts::parse(&described, &serde_json::from_value(host).unwrap());
        facts.map(|facts| format!("{} {}", facts.address, facts.interface)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_node_has_an_address_of_one_of_its_interfaces() {
        assert_eq!(address("10.1.0.5", None).unwrap(), "10.1.0.5 eth1");
        assert_eq!(address("127.0.0.1", None).unwrap(), "10.0.0.5 eth0");
        assert_eq!(address("10.0.0.5", Some("10.1.0.5")).unwrap(), "10.1.0.5 eth1");
        assert!(address("10.0.0.5", Some("192.0.2.1")).unwrap_err().ends_with("have 10.0.0.5, 10.1.0.5"));
    }
}
