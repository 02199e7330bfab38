//! Keys of a pasted config.yaml that would break the cluster, aim it at another, or be ignored.

use std::net::IpAddr;

use serde_json::Value;

use crate::base::Role;
use crate::scenario::cluster::Datastore;
use crate::scenario::step::Action;
use crate::scenario::{Cell, config_keys};
use crate::yaml::{Node, Problem, Validation, boolean, plain};

/// A config.yaml takes the short names of flags as well.
const SHORT_NAMES: [(&str, &str); 5] =
    [("s", "server"), ("t", "token"), ("d", "data-dir"), ("i", "node-ip"), ("o", "write-kubeconfig")];

/// One key of a `config`, and the nodes that get it.
struct Setting<'a> {
    key: &'a Node,
    value: Value,
    /// The node's name, if only one gets it. A node that joins has an empty name here.
    only_node: Option<String>,
    /// Whether the server that starts the cluster gets it.
    reaches_first_server: bool,
}

impl Setting<'_> {
    fn name(&self) -> &str {
        let typed = self.key.text().unwrap_or_default().trim_end_matches('+');
        SHORT_NAMES.iter().find(|(short, _)| *short == typed).map_or(typed, |(_, long)| long)
    }

    fn is_on(&self) -> bool {
        boolean(&plain(&self.value)) != Some(false)
    }
}

fn settings(cell: &Cell) -> Vec<Setting<'_>> {
    let cluster = &cell.scenario.cluster;
    let first = cluster.node_names().find(|(_, role)| role.holds_data()).map(|(name, _)| name).unwrap_or_default();
    let mut places: Vec<(Option<&Node>, Vec<String>)> = Vec::new();
    let typed = cell.tree.get("cluster");
    places.push((typed, vec!["all".into()]));
    for (name, node) in typed.and_then(|cluster| cluster.get("nodes")).map_or(&[][..], Node::entries) {
        places.push((Some(node), vec![name.text().unwrap_or_default().into()]));
    }
    for (number, step) in cell.steps() {
        let typed = cell.tree.get("steps").and_then(|steps| steps.items().get(number - 1)?.get(&step.action.verb()));
        match &step.action {
            Action::Join(_) => places.push((typed, vec![String::new()])),
            Action::Upgrade(upgrade) if upgrade.nodes.is_empty() => places.push((typed, vec!["all".into()])),
            Action::Upgrade(upgrade) => places.push((typed, upgrade.nodes.iter().map(|n| n.value.clone()).collect())),
            _ => {}
        }
    }
    let is_alone = cluster.node_names().count() == 1
        && !cell.adds_servers()
        && !cell.actions().any(|action| matches!(action, Action::Join(_)));
    let mut settings = Vec::new();
    for (place, names) in places {
        let reaches_first_server = names.iter().any(|name| *name == first || Role::Server.is_in_group(name));
        let only_node = match names.as_slice() {
            _ if is_alone => Some(first.clone()),
            [name] if !Role::Server.is_in_group(name) && !Role::Agent.is_in_group(name) => Some(name.clone()),
            _ => None,
        };
        let entries = place.and_then(|place| place.get("config")).map_or(&[][..], Node::entries);
        settings.extend(entries.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| Setting {
            key,
            value: value.as_typed(),
            only_node: only_node.clone(),
            reaches_first_server,
        }));
    }
    settings
}

/// Refuses a key that hopcheck must own to form the cluster.
pub fn verify(cell: &Cell) -> Validation {
    if cell.scenario.cluster.distro.facts().config_keys.is_none() {
        return Ok(());
    }
    let all = settings(cell);
    match all.iter().find_map(|setting| Some((setting, objection(setting, &all, cell)?))) {
        Some((setting, (why, fix))) => {
            Err(Problem::at(setting.key.span, format!("`{}` {why}", setting.name())).fix(fix))
        }
        None => Ok(()),
    }
}

/// What the setting would do wrong, and the fix.
fn objection(setting: &Setting<'_>, all: &[Setting<'_>], cell: &Cell) -> Option<(&'static str, &'static str)> {
    const REMOVE: &str = "remove it";
    let cluster = &cell.scenario.cluster;
    let text = plain(&setting.value);
    let datastore = cluster.datastore.as_ref().map(|datastore| &datastore.value);
    let has_only_etcd = |node: &str| cluster.node_names().any(|(name, role)| name == node && role == Role::Etcd);
    let is_set = |name: &str| all.iter().any(|other| other.name() == name);
    Some(match setting.name() {
        "server"
            if text.is_empty()
                || setting.only_node.as_ref().is_some_and(|node| hostname(node, cell) == host(&text)) =>
        {
            ("would leave no server to join", "remove it; hopcheck joins each node to the first server")
        }
        "server" if setting.reaches_first_server || !is_inside(&text, cell) => {
            ("would make these nodes join another cluster", "remove it; hopcheck joins each node to the first server")
        }
        "node-name" if setting.only_node.is_none() => {
            ("would give several nodes one name", "remove it, or give each node a `hostname` under `cluster.nodes`")
        }
        "node-name" if setting.only_node.as_ref().is_some_and(|node| hostname(node, cell) != text) => {
            ("would hide the node from hopcheck", "give the node a `hostname` under `cluster.nodes` instead")
        }
        "with-node-id" if setting.is_on() => ("would give nodes names that hopcheck cannot know", REMOVE),
        "node-ip" | "advertise-address" if setting.only_node.is_none() || !are_addresses(&setting.value) => {
            ("would give nodes an address that they do not have", "remove it; hopcheck sets each node's own")
        }
        "cluster-init" if !setting.is_on() && setting.reaches_first_server && needs_cluster_init(cell) => {
            ("must be on for other servers to join the first", "remove it, or choose a `datastore`")
        }
        "cluster-init" if setting.is_on() && datastore.is_some_and(|datastore| *datastore != Datastore::Etcd) => {
            ("asks for etcd, which contradicts `datastore`", "keep one of the two")
        }
        "cluster-reset" | "cluster-reset-restore-path" if setting.is_on() => {
            ("would reset the cluster at every start", "remove it, and use the steps `snapshot` and `rollback`")
        }
        "https-listen-port" if text != "6443" => {
            ("would move the API from where hopcheck and the nodes seek it", REMOVE)
        }
        "disable-agent" if setting.is_on() => {
            ("would leave a server without the Node by which a hop is proved", REMOVE)
        }
        "disable-apiserver" if setting.is_on() => {
            ("would leave hopcheck waiting for this server's API", "give it `roles: [etcd]` under `cluster.nodes`")
        }
        "disable-etcd" if setting.is_on() && setting.reaches_first_server => {
            ("would leave the first server without a datastore", "give servers their `roles` under `cluster.nodes`")
        }
        "disable-etcd" if setting.is_on() && setting.only_node.as_ref().is_some_and(|node| has_only_etcd(node)) => {
            ("contradicts this server's `roles`", REMOVE)
        }
        "token" | "token-file" if matches!(datastore, Some(Datastore::Address(_))) => (
            "would join these servers to the cluster that owns that datastore, if one does",
            "remove it; an empty database takes hopcheck's own token",
        ),
        "datastore-endpoint" if datastore.is_some() => ("contradicts `datastore`", "keep one of the two"),
        "datastore-endpoint" if is_set("token") || is_set("token-file") => (
            "with a token would join these servers to the cluster that owns that datastore",
            "write `datastore: postgres` or `datastore: mysql`, or give `datastore` the address of an empty one",
        ),
        _ => return None,
    })
}

/// Whether k3s starts on SQLite unless told otherwise, and more servers will come.
fn needs_cluster_init(cell: &Cell) -> bool {
    let cluster = &cell.scenario.cluster;
    (cluster.servers > 1 || cell.adds_servers()) && !cluster.has_external_datastore()
}

fn hostname(node: &str, cell: &Cell) -> String {
    let chosen = cell.scenario.cluster.nodes.get(node).and_then(|node| node.hostname.as_ref());
    chosen.map_or(node.to_owned(), |hostname| hostname.0.clone())
}

fn host(url: &str) -> &str {
    let authority = url.trim_start_matches("https://").split(['/', '?', '#']).next().unwrap_or_default();
    authority.rsplit('@').next().and_then(|address| address.split(':').next()).unwrap_or_default()
}

/// Whether a URL leads to the node itself or to another of this cluster.
fn is_inside(url: &str, cell: &Cell) -> bool {
    let host = host(url);
    matches!(host, "localhost" | "127.0.0.1")
        || cell.scenario.cluster.node_names().any(|(name, _)| hostname(&name, cell) == host)
}

fn are_addresses(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(are_addresses),
        other => plain(other).split(',').all(|part| part.trim().parse::<IpAddr>().is_ok()),
    }
}

/// The keys that the cell's releases would ignore, or that reach beyond what hopcheck looks after.
pub fn doubtful_settings(cell: &Cell) -> Vec<Problem> {
    let distro = cell.scenario.cluster.distro;
    if distro.facts().config_keys.is_none() {
        return Vec::new();
    }
    let lines: Option<Vec<_>> = cell.installed_versions().map(|wanted| wanted.line()).collect();
    let doubt = |setting: &Setting<'_>| {
        let name = setting.name();
        let Some(key) = config_keys::find(distro, name) else {
            let problem =
                Problem::new(format!("{distro} knows no key `{name}`, and will ignore it or refuse to start"));
            let near = crate::yaml::nearest(name, config_keys::all(distro).map(|key| key.name));
            return Some(problem.fix(near.map_or("remove it".into(), |near| format!("did you mean `{near}`?"))));
        };
        let unknowing = lines.iter().flatten().find(|line| !key.is_known_in(**line));
        // A step may bring the key with the release that knows it, or remove it with the one that does not.
        let is_known_later = lines.iter().flatten().any(|line| key.is_known_in(*line)) && is_of_a_step(setting, cell);
        Some(match (name, unknowing) {
            (_, Some((major, minor))) if !is_known_later => {
                Problem::new(format!("{distro} {major}.{minor} knows no key `{name}`"))
                    .fix("set it, or remove it with null, in the `config` of the hop at which that changes")
            }
            _ if holds_a_map(&setting.value) => Problem::new(format!("{distro} takes no map under `{name}`"))
                .fix("write each entry as one text, such as `- name=value`"),
            ("data-dir", _) => Problem::new("hopcheck keeps images and reads logs in the usual `data-dir` only")
                .fix("remove it, unless the nodes can pull all their images"),
            ("etcd-s3", _) if setting.is_on() => {
                Problem::new("with `etcd-s3`, snapshots of this cluster go to that bucket and may prune those in it")
                    .fix("remove it, unless the bucket is for tests")
            }
            ("datastore-endpoint", _) => Problem::new("every cell will write to this `datastore-endpoint`")
                .fix("write `datastore: postgres` or `datastore: mysql` for a database of the cell's own"),
            _ => return None,
        })
    };
    settings(cell).iter().filter_map(|setting| Some(doubt(setting)?.or_at(setting.key.span))).collect()
}

fn holds_a_map(value: &Value) -> bool {
    value.is_object() || value.as_array().is_some_and(|items| items.iter().any(holds_a_map))
}

fn is_of_a_step(setting: &Setting<'_>, cell: &Cell) -> bool {
    let steps = cell.tree.get("steps").map_or(&[][..], Node::items);
    let configs = steps.iter().flat_map(Node::entries).filter_map(|(_, keys)| keys.get("config"));
    configs.flat_map(Node::entries).any(|(key, _)| key.text() == setting.key.text())
}
