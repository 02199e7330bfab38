//! What `doctor` finds out about a host. Each provider makes its own checks.

use std::net::Ipv4Addr;
use std::path::Path;

use indicatif::HumanBytes;

use super::AddressRange;
use super::resources::GIBIBYTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grade {
    Fine,
    /// Some cells will fail, or all may.
    Doubtful,
    /// No cell of the provider can run.
    Broken,
}

/// One thing that hopcheck needs, whether the host has it, and how to get it.
pub struct Finding {
    pub grade: Grade,
    pub what: String,
    pub fix: String,
}

impl Finding {
    pub fn new(is_fine: bool, otherwise: Grade, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { grade: if is_fine { Grade::Fine } else { otherwise }, what: what.into(), fix: fix.into() }
    }
}

/// Checks that a folder, which need not exist yet, has `least` gibibytes free.
pub fn of_space(what: &str, folder: &Path, least: u64) -> Option<Finding> {
    let found = folder.ancestors().chain([Path::new(".")]).find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    let free = found.f_bavail.saturating_mul(found.f_frsize);
    let told = format!("{what}, {}, has {} free", folder.display(), HumanBytes(free));
    Some(Finding::new(
        free >= least * GIBIBYTE,
        Grade::Doubtful,
        told,
        format!("free {least} GiB; `hopcheck cache` shows what can be pruned"),
    ))
}

/// Warns if this machine reaches other hosts at the addresses that nodes get.
pub(super) fn of_routes(range: AddressRange) -> Option<Finding> {
    let route = route_into(range, &std::fs::read_to_string("/proc/net/route").ok()?)?;
    let fix = "a cell's network would hide a part of it; choose other addresses with --address-range";
    Some(Finding::new(false, Grade::Doubtful, format!("the route to {route} holds addresses that nodes get"), fix))
}

/// Finds such a route in the kernel's table.
fn route_into(range: AddressRange, table: &str) -> Option<String> {
    let address = |hex: &str| Some(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes()));
    table.lines().find_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let (interface, network, mask) = (columns.first()?, address(columns.get(1)?)?, address(columns.get(7)?)?);
        let length = mask.to_bits().count_ones();
        // Wider routes are a VPN's way to take all traffic, and the bridges are those of clusters that run.
        let is_foreign = length >= 8 && !interface.starts_with("br-") && !interface.starts_with("virbr");
        (is_foreign && range.overlaps(network, mask)).then(|| format!("{network}/{length} on {interface}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_foreign_route_into_the_range_is_reported() {
        let found = |interface: &str, network: &str, mask: &str| {
            route_into(
                AddressRange::default(),
                &format!("Iface Destination\n{interface} {network} 0 1 0 0 0 {mask} 0 0 0"),
            )
        };
        assert_eq!(found("tun0", "0000000A", "000000FF").unwrap(), "10.0.0.0/8 on tun0");
        assert_eq!(found("eth1", "0005D80A", "00FFFFFF").unwrap(), "10.216.5.0/24 on eth1");
        assert_eq!(found("eth1", "0005D90A", "00FFFFFF"), None);
        assert_eq!(found("br-1a2b", "0005D50A", "00FFFFFF"), None);
        assert_eq!(found("tun0", "00000000", "00000080"), None);
    }
}
