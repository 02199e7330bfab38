//! The nodes of an external cluster are those that its API lists, under the names that they have there.

use hopcheck_core::base::Role;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::history::{Record, State, kinds};
use hopcheck_core::values::late;
use serde_json::Value;

/// What follows for the history's nodes from this record, which is about to be added.
pub fn changes(state: &State, record: &Record) -> Vec<Record> {
    match record {
        _ if state.external.is_none() => Vec::new(),
        Record::Object { kind, object } if kind == kinds::NODE => {
            added(state, object).into_iter().chain(address(state, object)).collect()
        }
        Record::Deleted { kind, object } if kind == kinds::NODE => {
            vec![Record::NodeRemoved { node: object.name().to_owned() }]
        }
        _ => Vec::new(),
    }
}

/// A server may register before it has the label of its role, and is then added again.
fn added(state: &State, node: &Value) -> Option<Record> {
    let (name, role) = (node.name().to_owned(), role_of(node));
    let known = state.nodes.get(&name);
    known.is_none_or(|known| known.is_removed() || known.role != role).then(|| Record::NodeAdded {
        hostname: name.clone(),
        node: name,
        role,
        units: known.map(|known| known.own_units.clone()).unwrap_or_default(),
        hosts: known.map(|known| known.hosts.clone()).unwrap_or_default(),
    })
}

fn role_of(node: &Value) -> Role {
    let has = |role: &str| node.label(&format!("node-role.kubernetes.io/{role}")).is_some();
    match (["control-plane", "controlplane", "master"].into_iter().any(has), has("etcd")) {
        (true, _) => Role::Server,
        (false, true) => Role::Etcd,
        (false, false) => Role::Agent,
    }
}

fn address(state: &State, node: &Value) -> Option<Record> {
    let internal = list(&node["status"]["addresses"]).iter().find(|address| address["type"] == "InternalIP")?;
    let text = internal.text("/address");
    (state.address_of(node.name()) != Some(text)).then(|| Record::Bound {
        reference: late::address_of(node.name()),
        text: text.to_owned(),
        is_secret: false,
    })
}
