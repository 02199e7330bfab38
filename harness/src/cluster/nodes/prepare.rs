//! From nothing to a node that has its distro installed and has not yet started it.

use anyhow::{Context, Result};
use futures::TryFutureExt;
use hopcheck_core::base::version::Wanted;
use hopcheck_core::base::{Role, Used};
use hopcheck_core::history::{Done, Record, Stop};
use indexmap::IndexMap;

use super::{KUBECONFIG, Nodes};
use crate::distro::{Image, Layout, Member, Release, Settings, Tool, as_config, cis};
use crate::machine::{File, Node, helper, script, systemd};
use crate::provider::NodeRequest;

/// What every node of a cell gets besides its distro.
#[derive(Default)]
pub struct NodeSupplies {
    pub is_isolated: bool,
    pub images: Vec<Image>,
    /// What each of the `images` in `cluster.nodes` stands for. Only the nodes that it is listed for get it.
    pub images_of_nodes: IndexMap<String, Image>,
    /// The scenario has a webhook or the storage add-on, whose pods need the Python image.
    pub needs_python: bool,
    /// The programs for the user's own commands, each with its file on the host.
    pub tools: Vec<(Tool, Used)>,
    /// The release that each version of `cluster` stands for.
    pub releases: Vec<(Wanted, Release)>,
}

/// A node that has its name and number, and does not exist yet.
pub struct PlannedNode {
    pub request: NodeRequest,
    pub role: Role,
    pub release: Release,
    pub settings: Settings,
}

impl Nodes<'_> {
    /// Plans the nodes that the cluster starts with.
    pub(super) fn plan_first_nodes(&self, release: &Release) -> Vec<PlannedNode> {
        self.spec.node_names().map(|(_, role)| self.plan_node(role, release.clone())).collect()
    }

    /// Gives the next server or agent its name, and the role, release and settings that the scenario has for that name.
    pub fn plan_node(&self, role: Role, release: Release) -> PlannedNode {
        let made = &mut self.roster().made;
        made.push(role);
        let name = format!("{role}-{}", made.iter().filter(|other| other.is_server() == role.is_server()).count());
        let role = self.spec.role_of(&name, role);
        let own_version = self.spec.own_version(&name, role).map(|wanted| &wanted.value);
        let own_release = self.supplies.releases.iter().find(|(wanted, _)| Some(wanted) == own_version);
        let release = own_release.map_or(release, |(_, own)| own.clone());
        let chosen = self.spec.nodes.get(&name).and_then(|node| node.hostname.as_ref());
        let hostname = chosen.map_or(name.clone(), |hostname| hostname.0.clone());
        let mut settings = Settings::of_node(self.spec, &name, role);
        let own_images = self.spec.overlays(&name, role).flat_map(|node| node.images.iter());
        settings.images.extend(own_images.map(|written| self.supplies.images_of_nodes[&written.value].clone()));
        let number = made.len().try_into().unwrap_or(u8::MAX);
        let request = NodeRequest { name, hostname, number, memory: settings.memory, cpus: settings.cpus };
        PlannedNode { request, role, release, settings }
    }

    pub(super) async fn create(&self, plans: Vec<PlannedNode>) -> Result<Vec<Member>> {
        let requests: Vec<_> = plans.iter().map(|plan| &plan.request).collect();
        let nodes = self.provider.create(&requests).await?;
        Ok(plans.into_iter().zip(nodes).map(|(plan, node)| self.admit(plan, node)).collect())
    }

    /// Records a node that has just come to exist, and makes a member of it.
    pub(super) fn admit(&self, PlannedNode { request, role, release, settings }: PlannedNode, node: Node) -> Member {
        let layout = self.distro.layout(role);
        self.session.history().record(Record::NodeAdded {
            node: node.name.clone(),
            hostname: request.hostname.clone(),
            role,
            units: layout.units().map(str::to_owned).collect(),
            hosts: layout
                .hosted
                .iter()
                .map(|(component, unit)| ((*component).to_owned(), (*unit).to_owned()))
                .collect(),
        });
        self.record_address(&node);
        Member { node, hostname: request.hostname, role, number: request.number, release, settings }
    }

    /// Gives a new node hopcheck's helpers, its images and its distro.
    pub(super) async fn equip(&self, member: &Member) -> Done {
        let node = &member.node;
        let layout = self.distro.layout(member.role);
        let mut files = helper::files();
        if let Some(program) = self.spec.distro.facts().program {
            // versions.py looks for this program beside the Kubernetes components.
            files.push(File::text(format!("{}/distro-program", helper::FOLDER), program).public());
        }
        if node.is_restricted {
            node.machine.will_change(&[&format!("{}*", layout.runc)]).await?;
            let wrap = helper::command("restricted_runc", &["wrap", layout.runc]);
            files.push(as_config(systemd::service("hopcheck-runc", "", &wrap, "")));
        }
        node.upload(files).await?;
        self.session.recorder.follow(node, layout.log_files);
        if node.is_restricted {
            node.script(script!("enable-and-start.sh"), &["hopcheck-runc"]).await?;
        }
        if !self.supplies.is_isolated {
            self.open_the_way_out(node, &layout).await?;
        }
        self.set_up_selinux(member).await?;
        self.supply_tools(node).await?;
        for command in &self.spec.prepare {
            let command = self.command_with_addresses(command, member)?;
            let prepared = node.run_as("prepare", &command.0, &command.0).await;
            prepared.with_context(|| format!("`prepare` failed at `{command}`"))?;
        }
        for file in self.spec.registries.files() {
            if node.output(&["test", "-f", file]).await?.code != 0 {
                let problem = format!("`registries` names {file}, which {} does not have", node.name);
                return Err(Stop::broken(format!("{problem}; write it there with `prepare`")));
            }
        }
        let link_kubeconfig = async {
            if member.role.serves_api() {
                node.script(script!("link-kubeconfig.sh"), &[layout.kubeconfig, KUBECONFIG]).await?;
            }
            Done::Ok(())
        };
        tokio::try_join!(
            link_kubeconfig,
            self.stage_images(member).err_into(),
            self.distro.install(member, &self.environment.store)
        )?;
        Ok(())
    }

    async fn open_the_way_out(&self, node: &Node, layout: &Layout) -> Result<()> {
        let egress = &self.environment.egress;
        let [pods, services] = self.distro.address_ranges();
        let inside = [
            "127.0.0.1",
            "localhost",
            &self.provider.subnets().join(","),
            pods,
            services,
            ".svc",
            ".cluster.local",
            ".hopcheck.local",
        ];
        let variables = egress.variables(&inside);
        if !variables.is_empty() {
            // These stay out of the bundle, since a proxy's address may hold a password.
            node.upload(layout.units().map(|unit| systemd::environment(unit, &variables)).collect()).await?;
        }
        if let Some(ca) = &egress.ca {
            let path = "/etc/hopcheck/ca.pem";
            node.upload(vec![File::text(path, ca)]).await?;
            node.script(script!("../../../node/trust-ca.sh"), &[path]).await?;
        }
        Ok(())
    }

    /// A node keeps a tool that it has. Ours go in /usr/bin, so that one which a scenario installs comes first.
    pub(super) async fn supply_tools(&self, node: &Node) -> Result<()> {
        for (tool, program) in &self.supplies.tools {
            if node.script(script!("find-program.sh"), &[tool.name]).await?.is_empty() {
                let program = File::shared_program(format!("/usr/bin/{}", tool.name), program.clone());
                node.upload([&[program], &tool.settings[..]].concat()).await?;
            }
        }
        Ok(())
    }

    /// Writes the member's settings and what they depend on.
    pub(super) async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        for (key, value) in &member.settings.config {
            self.environment.redactor.learn_named(key, value.as_str().unwrap_or_default());
        }
        if let Some(profile) = &member.settings.cis {
            cis::prepare(&member.node, profile).await?;
        }
        self.distro.configure(&self.with_addresses(member)?, servers).await
    }
}
