//! The etcd member on each server.

use std::time::Duration;

use anyhow::{Context, Result};
use hopcheck_core::base::TimeScale;
use hopcheck_core::scenario::cluster::Component;

use super::BIN;
use super::credentials::path;
use crate::distro::{Member, as_config};
use crate::machine::{File, systemd};

pub const DATA: &str = "/var/lib/etcd";
/// Clients use the node's own loopback, without TLS: the API server opens a connection for each kind,
/// and their handshakes would add seconds to every start.
pub const CLIENT_URL: &str = "http://127.0.0.1:2379";
const MEMBERSHIP_ATTEMPTS: u32 = 60;

fn peer_url(server: &Member) -> String {
    format!("https://{}:2380", server.node.address)
}

/// The arguments that say who this member is. etcd reads the `initial` ones only while it has no data.
fn identity(server: &Member, servers: &[Member]) -> Vec<String> {
    let cluster: Vec<_> = servers.iter().map(|each| format!("{}={}", each.name(), peer_url(each))).collect();
    vec![
        format!("--name={}", server.name()),
        format!("--data-dir={DATA}"),
        format!("--initial-advertise-peer-urls={}", peer_url(server)),
        format!("--initial-cluster={}", cluster.join(",")),
    ]
}

pub fn unit(server: &Member, servers: &[Member]) -> File {
    let mut command = vec![format!("{BIN}/etcd"), "--logger=zap".into()];
    command.extend(identity(server, servers));
    command.extend([
        format!("--initial-cluster-state={}", if servers.len() == 1 { "new" } else { "existing" }),
        format!("--listen-peer-urls={}", peer_url(server)),
        format!("--listen-client-urls={CLIENT_URL}"),
        format!("--advertise-client-urls={CLIENT_URL}"),
        "--peer-client-cert-auth".into(),
        format!("--peer-trusted-ca-file={}", path("etcd-ca.crt")),
        format!("--peer-cert-file={}", path("etcd.crt")),
        format!("--peer-key-file={}", path("etcd.key")),
    ]);
    let is_slow = server.node.time_scale != TimeScale::USUAL;
    if is_slow {
        let heartbeat = (100.0 * server.node.time_scale.0).min(5000.0) as u64;
        command.extend([format!("--heartbeat-interval={heartbeat}"), format!("--election-timeout={}", 10 * heartbeat)]);
    }
    if server.node.is_container {
        // The host's page cache outlives any container, and waiting for a busy disk costs leaders their leases.
        command.push("--unsafe-no-fsync".into());
    }
    command.extend_from_slice(server.settings.args(Component::Etcd));
    let lines = "Type=notify\nTimeoutStartSec=0\nEnvironment=ETCD_UNSUPPORTED_ARCH=arm64";
    as_config(systemd::service("etcd", "network.target", &command, lines))
}

async fn etcdctl(server: &Member, arguments: &[&str]) -> Result<String> {
    let options = ["etcdctl", "--endpoints", CLIENT_URL, "--command-timeout=30s"];
    server.node.run(&[&options, arguments].concat()).await
}

/// etcd refuses a change of members until all have been connected for five seconds.
async fn change_members(server: &Member, arguments: &[&str]) -> Result<()> {
    for _ in 0..MEMBERSHIP_ATTEMPTS {
        match etcdctl(server, arguments).await {
            Err(error) if error.to_string().contains("unhealthy cluster") => {
                tokio::time::sleep(Duration::from_millis(500)).await
            }
            result => return result.map(drop),
        }
    }
    etcdctl(server, arguments).await.map(drop)
}

pub async fn add(joining: &Member, through: &Member) -> Result<()> {
    change_members(through, &["member", "add", joining.name(), &format!("--peer-urls={}", peer_url(joining))]).await
}

pub async fn remove(leaving: &Member, through: &Member) -> Result<()> {
    let members = etcdctl(through, &["member", "list"]).await?;
    let listed = members.lines().find(|line| line.contains(&peer_url(leaving)));
    let id = listed
        .and_then(|line| line.split(',').next())
        .with_context(|| format!("{} is not a member of etcd", leaving.name()))?;
    change_members(through, &["member", "remove", id]).await
}

pub async fn snapshot(server: &Member, file: &str) -> Result<()> {
    etcdctl(server, &["snapshot", "save", file]).await.map(drop)
}

pub async fn restore(server: &Member, file: &str) -> Result<()> {
    let alone = identity(server, std::slice::from_ref(server));
    let arguments: Vec<_> = ["snapshot", "restore", file].into_iter().chain(alone.iter().map(String::as_str)).collect();
    etcdctl(server, &arguments).await.map(drop)
}
