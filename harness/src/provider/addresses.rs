//! The addresses that hopcheck's own networks take.

use std::net::Ipv4Addr;
use std::str::FromStr;

use super::Subnet;

/// Four /16 in a row, by the first two bytes of the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AddressRange([u8; 2]);

/// What each of the four is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Containers,
    Vms,
    /// libvirt's networks for SSH.
    VmManagement,
    /// The nodes of clusters in containers that are saved or restored.
    Checkpoints,
}

impl Default for AddressRange {
    /// These are apart from Docker's own pools and from pod and Service ranges.
    fn default() -> Self {
        Self([10, 213])
    }
}

impl AddressRange {
    /// Returns one of the 256 subnets that this purpose has.
    pub(super) fn subnet(self, purpose: Purpose, number: u8) -> Subnet {
        Subnet([self.0[0], self.0[1] + purpose as u8, number])
    }

    /// Returns the whole /16 of a purpose.
    pub(super) fn block(self, purpose: Purpose) -> String {
        format!("{}/16", self.subnet(purpose, 0).host(0))
    }

    /// Whether a route to this network leads to any of the addresses.
    pub(super) fn overlaps(self, network: Ipv4Addr, mask: Ipv4Addr) -> bool {
        let mask = mask & Ipv4Addr::new(255, 255, 0, 0);
        (0..4).any(|next| Ipv4Addr::new(self.0[0], self.0[1] + next, 0, 0) & mask == network & mask)
    }
}

impl FromStr for AddressRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let start = text.trim().strip_suffix("/14").and_then(|start| start.parse::<Ipv4Addr>().ok());
        let Some([first, second, 0, 0]) = start.map(|start| start.octets()).filter(|bytes| bytes[1] % 4 == 0) else {
            return Err("write a /14, such as 172.28.0.0/14 or 10.100.0.0/14".into());
        };
        match (first, second) {
            (10, 40) => Err("it holds 10.42.0.0/16 and 10.43.0.0/16, which pods and Services have".into()),
            (10, _) | (172, 16..32) | (100, 64..128) => Ok(Self([first, second])),
            _ => Err("it must lie within 10.0.0.0/8, 172.16.0.0/12 or 100.64.0.0/10".into()),
        }
    }
}

impl std::fmt::Display for AddressRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.0.0/14", self.0[0], self.0[1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_purpose_has_a_quarter_of_the_range() {
        let range: AddressRange = "172.28.0.0/14".parse().unwrap();
        assert_eq!(range.block(Purpose::Containers), "172.28.0.0/16");
        assert_eq!(range.subnet(Purpose::Checkpoints, 7).to_string(), "172.31.7.0/24");
        assert_eq!(AddressRange::default().block(Purpose::VmManagement), "10.215.0.0/16");
    }

    #[test]
    fn a_range_that_cannot_work_is_refused() {
        for text in ["172.28.0.0/16", "172.29.0.0/14", "172.28.1.0/14", "172.28.0.0", "8.8.0.0/14", "10.40.0.0/14"] {
            assert!(text.parse::<AddressRange>().is_err(), "{text}");
        }
    }
}
