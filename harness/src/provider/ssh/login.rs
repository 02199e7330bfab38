//! Logging in to a listed machine with the user's own OpenSSH, which never asks a question. Nothing here changes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use async_trait::async_trait;
use hopcheck_core::base::TimeScale;
use hopcheck_core::base::text::{last_lines, sha256_of_text};

use super::Host;
use super::facts::Facts;
use crate::machine::ssh::{Client, NotConnected};
use crate::machine::{Duplex, File, Invocation, Machine, Node, Process, script};

/// These come before the user's own settings, and so win. Unlike options of ssh, they hold for jump hosts too.
const FIRM_SETTINGS: &str = "BatchMode yes\nUpdateHostKeys no\nControlMaster no\nControlPath none\nControlPersist no\n\
    ForwardAgent no\nForwardX11 no\nClearAllForwardings yes\nPermitLocalCommand no\nRemoteCommand none\n";

/// Returns a listed machine as a node of this name, without locking or changing it. The node takes no files.
pub async fn look_at(host: &Host, name: &str, time_scale: TimeScale) -> Result<Node> {
    let login = Login::new(host, time_scale)?;
    let facts = login.describe().await.with_context(|| format!("cannot use {}", host.name))?;
    Ok(node_of(name, &facts, time_scale, Arc::new(login)))
}

pub fn node_of(name: &str, facts: &Facts, time_scale: TimeScale, machine: Arc<dyn Machine>) -> Node {
    Node {
        name: name.to_owned(),
        address: facts.address,
        is_container: facts.is_container,
        is_restricted: facts.is_restricted,
        private_interface: Some(facts.interface.clone()),
        time_scale,
        machine,
    }
}

pub struct Login {
    pub host: Host,
    pub client: Client,
}

impl Login {
    /// It connects on first use.
    pub fn new(host: &Host, time_scale: TimeScale) -> Result<Self> {
        let client = Client::new(&host.name, write_config(host)?, time_scale).with_destination(destination(host));
        Ok(Self { host: host.clone(), client })
    }

    /// Connects unless it is connected. If it cannot, the error says what to do.
    pub async fn reach(&self) -> Result<()> {
        self.client.reach().await.map_err(|error| match error.downcast_ref() {
            Some(NotConnected(said)) => anyhow!(explain(said)),
            None => error,
        })
    }

    /// Runs a program that must succeed, and records it under `name`.
    pub async fn run(&self, name: &str, argv: &[String]) -> Result<String> {
        self.reach().await?;
        let invocation = Invocation::new(&self.host.name, name, &[] as &[&str]);
        let process = self.client.spawn(argv).await.map_err(|error| match error.to_string() {
            said if said.contains("sudo") => anyhow!("{said}; its user must be root, or have sudo without a password"),
            _ => error,
        })?;
        let output = invocation.output(process.finish()).await?;
        if output.code != 0 {
            bail!("{}", last_lines(&output.both(), 12));
        }
        Ok(output.stdout)
    }

    pub async fn describe(&self) -> Result<Facts> {
        let script = script!("describe.sh");
        Facts::parse(&self.run(script.name, &script.command_line(&[])).await?, &self.host)
    }
}

#[async_trait]
impl Machine for Login {
    async fn spawn(&self, argv: Vec<String>) -> Result<Process> {
        self.reach().await?;
        self.client.spawn(&argv).await
    }

    async fn upload(&self, _: Vec<File>) -> Result<()> {
        bail!("hopcheck only looks at {}, and writes nothing there", self.host.name)
    }

    async fn connect(&self, port: u16) -> Result<Box<dyn Duplex>> {
        self.client.connect(port).await
    }

    async fn is_on(&self) -> Result<bool> {
        Ok(self.reach().await.is_ok())
    }

    async fn reboot(&self) -> Result<()> {
        bail!("hopcheck only looks at {}, and does not reboot it", self.host.name)
    }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.display())
}

/// Returns the options that are only for the machine itself, and then its address.
fn destination(host: &Host) -> Vec<String> {
    let options = [
        host.user.as_ref().map(|user| format!("User={user}")),
        host.port.map(|port| format!("Port={port}")),
        host.key.as_ref().map(|key| format!("IdentityFile={}", quoted(key))),
        // An agent with many keys would use up the attempts that sshd allows.
        host.key.as_ref().map(|_| "IdentitiesOnly=yes".to_owned()),
        host.jump.as_ref().map(|jump| format!("ProxyJump={jump}")),
    ];
    let options = options.into_iter().flatten().flat_map(|option| ["-o".to_owned(), option]);
    options.chain([host.address.clone()]).collect()
}

/// Writes the configuration for `ssh -F`, and returns its path. Machines with the same settings share one file.
fn write_config(host: &Host) -> Result<PathBuf> {
    let checking = if host.accepts_new_host_key { "accept-new" } else { "yes" };
    let mut text = format!("{FIRM_SETTINGS}StrictHostKeyChecking {checking}\n");
    text.extend(host.known_hosts.iter().map(|file| format!("UserKnownHostsFile {}\n", quoted(file))));
    text.extend(host.jump_key.iter().map(|key| format!("IdentityFile {}\n", quoted(key))));
    let usual = "~/.ssh/config /etc/ssh/ssh_config";
    text += &format!("Include {}\n", host.ssh_config.as_deref().map_or(usual.into(), quoted));

    let folder = super::folder()?;
    let path = folder.join(format!("{}.conf", &sha256_of_text(&text)[..16]));
    let write = || -> Result<()> {
        // Another hopcheck may be writing or reading the same file.
        let draft = tempfile::NamedTempFile::new_in(&folder)?;
        std::fs::write(&draft, &text)?;
        Ok(draft.persist(&path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Puts what ssh said on one line, with the fix for what is most often wrong.
fn explain(said: &str) -> String {
    let line = |part: &str| said.lines().find(|line| line.contains(part)).map(|line| line.trim_end_matches('.'));
    if line("HOST IDENTIFICATION HAS CHANGED").is_some() {
        let place =
            line("Offending").and_then(|line| line.split_once(" in ")).map_or("known hosts", |(_, place)| place);
        let whose = line("Host key for ").and_then(|line| line.split(' ').nth(3)).unwrap_or("it");
        return format!(
            "the host key of {whose} is not the one in {place}, so hopcheck did not log in; \
             if the machine was made anew, replace that line"
        );
    }
    if let Some(unknown) = line("host key is known") {
        let unknown = unknown.split(" and you have").next().unwrap_or(unknown);
        return format!(
            "ssh: {unknown}; add its key to your known hosts, or set `known-hosts` or `accept-new-host-key`"
        );
    }
    if let Some(open) = line("are too open") {
        return format!("ssh: {open}; run `chmod 600` on that key");
    }
    if let Some(denied) = line("Permission denied (") {
        return format!("ssh: {denied}; check `user` and `key`, and give a key that has a passphrase to ssh-agent");
    }
    format!("ssh: {}", said.lines().collect::<Vec<_>>().join("; "))
}
