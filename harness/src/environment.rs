//! What all the cells of a run share.

use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::artifact::Store;
use crate::distro::Releases;
use crate::history::Redactor;
use crate::pace::Pace;
use crate::provider::docker::{Engine, PullThroughMirror};
use crate::report::Terminal;

pub struct Environment {
    /// Absent only where no cell needs containers.
    pub docker: Option<Arc<Engine>>,
    /// What the user asked for, if anything.
    pub pace: Option<Pace>,
    /// VMs do without KVM even if the host has it.
    pub emulate: bool,
    pub store: Store,
    pub releases: Releases,
    pub egress: Egress,
    /// The image to build the node image on, if the user chose one.
    pub node_base: Option<String>,
    pub mirrors: Vec<PullThroughMirror>,
    pub redactor: Arc<Redactor>,
    pub terminal: Terminal,
    pub teardowns: std::sync::Mutex<Vec<JoinHandle<anyhow::Result<()>>>>,
}

impl Environment {
    pub fn host(&self) -> String {
        let system = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
        self.docker
            .as_ref()
            .map_or(system.clone(), |engine| format!("{system}, Docker {} on {}", engine.version, engine.system))
    }

    pub fn add_teardown(&self, task: JoinHandle<anyhow::Result<()>>) {
        self.teardowns.lock().expect("no panics under this lock").push(task);
    }

    pub async fn await_teardowns(&self) -> anyhow::Result<()> {
        let tasks = std::mem::take(&mut *self.teardowns.lock().expect("no panics under this lock"));
        futures::future::join_all(tasks).await.into_iter().try_for_each(|ended| ended?)
    }

    pub fn engine(&self) -> anyhow::Result<&Arc<Engine>> {
        self.docker.as_ref().ok_or_else(|| anyhow::anyhow!("images by name come through Docker, and no engine answers"))
    }
}

/// How the harness and open nodes reach the outside.
#[derive(Clone, Default)]
pub struct Egress {
    pub proxy: Option<String>,
    /// Hosts that are reached without the proxy, separated by commas.
    pub no_proxy: String,
    /// Further certificate authorities, as PEM.
    pub ca: Option<String>,
    /// Name servers for open nodes, if not the host's.
    pub dns: Vec<std::net::IpAddr>,
}

impl Egress {
    /// The proxy as environment variables, in both the spellings that programs read.
    pub fn variables(&self, also_direct: &[&str]) -> Vec<(&'static str, String)> {
        let Some(proxy) = &self.proxy else { return Vec::new() };
        let direct = self.no_proxy.split(',').chain(also_direct.iter().copied()).filter(|host| !host.is_empty());
        let direct = direct.collect::<Vec<_>>().join(",");
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, proxy.clone()));
        proxies.into_iter().chain(["NO_PROXY", "no_proxy"].map(|name| (name, direct.clone()))).collect()
    }
}
