//! Whether a cell's servers run etcd, which the `etcd` check needs.

use serde_json::{Map, Value};

use crate::scenario::Cell;
use crate::scenario::cluster::Datastore;
use crate::scenario::step::Action;
use crate::yaml::{boolean, plain};

/// Whether they do at any step. A hop that sets `cluster-init` moves k3s from SQLite to etcd.
pub fn is_run_in(cell: &Cell) -> bool {
    let cluster = &cell.scenario.cluster;
    let at_start = || [&cluster.config].into_iter().chain(cluster.nodes.values().map(|node| &node.config));
    if cluster.has_external_datastore() || at_start().any(|config| config.contains_key("datastore-endpoint")) {
        return false;
    }
    let of_hops = cell.actions().filter_map(|action| match action {
        Action::Upgrade(upgrade) => Some(&upgrade.config),
        _ => None,
    });
    let starts_etcd = |config: &Map<String, Value>| {
        config.get("cluster-init").is_some_and(|value| boolean(&plain(value)) == Some(true))
    };
    !cluster.distro.facts().has_sqlite
        || cluster.datastore.as_deref() == Some(&Datastore::Etcd)
        || cluster.servers > 1
        || cell.adds_servers()
        || at_start().chain(of_hops).any(starts_etcd)
}
