//! The rules of a cluster's layout: its roles, its datastore, its add-ons, its registries and its installer's variables.

use super::{Known, distros_with};
use crate::base::Role;
use crate::scenario::Cell;
use crate::scenario::cluster::{ClusterSpec, Datastore, Duty, Network, Taint};
use crate::scenario::step::Action;
use crate::yaml::{Problem, Span, Validation, boolean, require};

/// The installer's variables that hopcheck sets itself, without `INSTALL_K3S_` or the like, and what takes their place.
const OWNED_VARIABLES: [(&[&str], &str); 5] = [
    (&["VERSION", "CHANNEL_URL", "COMMIT", "PR", "ARTIFACT_PATH", "SKIP_DOWNLOAD"], "give the build as `version`"),
    (&["EXEC", "URL", "TOKEN", "TOKEN_FILE", "NODE_NAME", "DATASTORE_ENDPOINT"], "put settings under `config`"),
    (&["CLUSTER_RESET", "CLUSTER_INIT", "CONFIG_FILE", "DATA_DIR"], "put settings under `config`"),
    (&["TYPE"], "use `servers` and `agents`"),
    (&["NAME", "SKIP_START", "SKIP_ENABLE", "BIN_DIR", "BIN_DIR_READ_ONLY"], "remove it"),
];

pub fn verify(cell: &Cell) -> Validation {
    let cluster = &cell.scenario.cluster;
    let rewrites = cluster.registries.mirrors.values().flatten().any(|mirror| !mirror.rewrite.is_empty());
    if rewrites {
        require_config_file(cluster, "a mirror's `rewrite`", cluster.span)?;
    }
    if let Some(key) = ["configs", "auths", "mirrors"].iter().find(|key| cluster.registries.mirrors.contains_key(**key))
    {
        let typed = cell.tree.get("cluster").and_then(|cluster| cluster.get("registries")?.get("mirrors"));
        let problem =
            Problem::at(typed.map_or(cluster.span, |typed| typed.span), format!("`{key}` is among the mirrors"));
        return Err(problem.fix("indent it as far as `mirrors`"));
    }
    if let Some(addon) = cluster.addons.first().filter(|_| !cluster.distro.facts().takes_addons) {
        let others = distros_with(|facts| facts.takes_addons).join(" and ");
        let problem = Problem::at(addon.span, format!("only the {others} distro takes `addons`"));
        return Err(problem.fix(format!("remove it, and choose those of {} under `config`", cluster.distro)));
    }
    verify_install_env(cluster)?;
    verify_roles(cell)?;
    verify_datastore(cell)
}

/// Refuses what only the distros with a config.yaml have.
fn require_config_file(cluster: &ClusterSpec, what: &str, span: Span) -> Validation {
    if cluster.distro.facts().config_keys.is_some() {
        return Ok(());
    }
    let others = distros_with(|facts| facts.config_keys.is_some()).join(" and ");
    Err(Problem::at(span, format!("only {others} have {what}")).fix("remove it, or change `distro`"))
}

impl Known<'_> {
    /// Refuses a server with only some of its roles in a cluster that cannot have one.
    pub fn require_split_roles(&self, span: Span) -> Validation {
        require_split_roles(&self.cell.scenario.cluster, span)
    }
}

fn require_split_roles(cluster: &ClusterSpec, span: Span) -> Validation {
    require_config_file(cluster, "`roles`", span)?;
    let has_etcd = cluster.datastore.as_ref().is_none_or(|datastore| datastore.value == Datastore::Etcd);
    require(has_etcd, span, "only servers with their own etcd can split their roles", "remove this, or `datastore`")
}

fn verify_install_env(cluster: &ClusterSpec) -> Validation {
    let span = cluster.install_env.span;
    let program = cluster.distro.as_str().to_uppercase();
    for (name, value) in cluster.install_env.iter() {
        require_config_file(cluster, "`install-env`", span)?;
        let refuse = |what: &str, fix: &str| Err(Problem::at(span, format!("`{name}` {what}")).fix(fix));
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return refuse("is not the name of a variable", "write it like INSTALL_RKE2_METHOD: tar");
        }
        let own = name.trim_start_matches("INSTALL_").strip_prefix(&format!("{program}_"));
        if name.starts_with("INSTALL_") && own.is_none() {
            return refuse(
                &format!("is not read by the installer of {}", cluster.distro),
                &format!("its variables start with INSTALL_{program}_"),
            );
        }
        if let Some((_, fix)) = OWNED_VARIABLES.iter().find(|(owned, _)| own.is_some_and(|own| owned.contains(&own))) {
            return refuse("would take the install out of hopcheck's hands", fix);
        }
        if own == Some("METHOD") && !["tar", "rpm"].contains(&value.as_str()) {
            return refuse(&format!("cannot be `{value}`"), "write tar or rpm");
        }
    }
    Ok(())
}

fn verify_roles(cell: &Cell) -> Validation {
    let cluster = &cell.scenario.cluster;
    for (name, node) in cluster.nodes.iter() {
        let Some(roles) = &node.roles else { continue };
        let span = roles.span;
        require_config_file(cluster, "`roles`", span)?;
        let [has_etcd, has_api] = [Duty::Etcd, Duty::ControlPlane].map(|duty| roles.contains(&duty));
        if name.starts_with("agent") {
            require(
                roles.0 == [Duty::Worker],
                span,
                "an agent is a worker and no more",
                "give these roles to a server",
            )?;
            continue;
        }
        require(
            name != "all" || cluster.agents == 0,
            span,
            "an agent is a worker and no more",
            "give these roles to `servers`",
        )?;
        require(has_etcd || has_api, span, "a server needs `etcd` or `control-plane`", "make this node an agent")?;
        if has_etcd != has_api && !(has_api && cluster.has_external_datastore()) {
            require_split_roles(cluster, span)?;
        }
    }
    let span = cluster.nodes.span;
    let has = |is_it: &dyn Fn(&str, Role) -> bool| cluster.node_names().any(|(name, role)| is_it(&name, role));
    require(has(&|_, role| role.holds_data()), span, "no server has the role `etcd`", "give it to one")?;
    require(has(&|_, role| role.serves_api()), span, "no server has the role `control-plane`", "give it to one")?;
    require(
        has(&|name, role| cluster.is_worker(name, role)),
        span,
        "no node has the role `worker`, so pods could run nowhere",
        "give it to a server, or add `agents: 1`",
    )?;
    require(
        has(&|name, role| {
            cluster.is_worker(name, role) && !cluster.taints_of(name, role).iter().any(Taint::repels_pods)
        }),
        span,
        "every worker is tainted, so add-ons such as DNS could run nowhere",
        "leave one without a taint, or taint it in a `patch` step",
    )
}

fn verify_datastore(cell: &Cell) -> Validation {
    let cluster = &cell.scenario.cluster;
    let Some(datastore) = &cluster.datastore else { return Ok(()) };
    let span = datastore.span;
    if datastore.value == Datastore::Etcd {
        return Ok(());
    }
    require_config_file(cluster, "a choice of `datastore`", span)?;
    if datastore.value == Datastore::Sqlite {
        let has_sqlite = cluster.distro.facts().program_is_every_component;
        require(has_sqlite, span, "this distro does not run on SQLite here", "remove `datastore`")?;
        let is_lone = cluster.servers == 1 && !cell.adds_servers();
        return require(is_lone, span, "SQLite serves one server only", "write etcd, postgres or mysql");
    }
    let has_checkpoint = cell.scenario.checkpoint.as_ref().is_some_and(|name| boolean(name) != Some(false));
    require(!has_checkpoint, span, "a checkpoint cannot hold an external datastore", "remove `checkpoint`")?;
    require(
        !cell.actions().any(|action| matches!(action, Action::Snapshot(_))),
        span,
        "`snapshot` cannot save an external datastore",
        "use etcd or SQLite for a rollback",
    )?;
    match datastore.value {
        Datastore::Address(_) => require(
            cluster.network != Some(Network::Isolated),
            span,
            "isolated nodes cannot reach this address",
            "write `network: open`, or `datastore: postgres`",
        ),
        _ => require(
            !cluster.provider.has_boxes() && !cluster.provider.has_pool(),
            span,
            &format!(
                "{} cannot reach a database in a container",
                if cluster.provider.has_pool() { "your own machines" } else { "VMs" }
            ),
            "give the address of a database that they can reach",
        ),
    }
}
