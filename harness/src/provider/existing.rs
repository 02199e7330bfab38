//! The clusters that exist now, whichever hopcheck made them and on whichever provider.

use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use super::Owner;
use super::docker::{self, Engine};
use super::vagrant::{self, Project};
use crate::machine::Node;

pub struct Existing {
    pub owner: Owner,
    /// Servers first.
    pub nodes: Vec<Node>,
    pub status: String,
    home: Home,
}

enum Home {
    Docker(Arc<Engine>),
    Vagrant(Arc<Project>),
}

/// A host with VMs need not have Docker.
pub async fn all() -> Result<Vec<Existing>> {
    let mut clusters: Vec<_> = Project::all()?
        .into_iter()
        .map(Arc::new)
        .map(|project| {
            let plan = project.plan().clone();
            let nodes = plan.machines.iter().map(|machine| vagrant::attach(project.clone(), machine)).collect();
            let status = format!("{} VMs of {}", plan.hypervisor.name(), plan.box_name);
            Existing { owner: plan.owner, nodes, status, home: Home::Vagrant(project) }
        })
        .collect();
    let engine = match Engine::connect().await {
        Err(_) if !clusters.is_empty() => return Ok(clusters),
        connected => connected?,
    };
    for containers in engine.nodes().await?.chunk_by(|a, b| a.owner.cluster == b.owner.cluster) {
        let nodes = containers.iter().map(|container| docker::attach(engine.clone(), container)).collect();
        let (owner, status) = (containers[0].owner.clone(), containers[0].status.clone());
        clusters.push(Existing { owner, nodes, status, home: Home::Docker(engine.clone()) });
    }
    Ok(clusters)
}

impl Existing {
    pub async fn destroy(&self) -> Result<()> {
        match &self.home {
            Home::Docker(engine) => engine.destroy(&self.owner.cluster).await,
            Home::Vagrant(project) => project.destroy().await,
        }
    }

    /// The program that runs `command` as root on a node, or else a shell.
    pub fn shell(&self, node: &str, command: &[String], has_terminal: bool) -> Result<Command> {
        if let Home::Vagrant(project) = &self.home {
            return project.ssh(node, command, has_terminal);
        }
        let mut docker = Command::new("docker");
        docker.args([
            "exec",
            if has_terminal { "-it" } else { "-i" },
            &format!("hopcheck-{}-{node}", self.owner.cluster),
        ]);
        docker.args(command).args(command.is_empty().then_some("bash"));
        Ok(docker)
    }
}
