//! From nothing to a node that has its distro installed and has not yet started it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use hopcheck_core::base::Role;
use hopcheck_core::base::labels::BUSYBOX_IMAGE;
use hopcheck_core::history::{Done, Record};

use super::{Cluster, KUBECONFIG};
use crate::distro::{Layout, Member, Release, Settings, cis};
use crate::machine::{File, Node, helper, systemd};
use crate::provider::NodeRequest;

pub const PYTHON_IMAGE: &str = "hopcheck.local/python:1";

const MAKE_PYTHON_IMAGE: &str = r#"
library=$(python3 -IS -c 'import os; print(os.path.dirname(os.__file__))')
"$@" "$(readlink -f "$(command -v python3)"):/usr/bin/python3" "$library""#;

const START_FOR_GOOD: &str = r#"systemctl enable --quiet --no-reload "$1"; systemctl start --no-block "$1""#;

const TRUST_CA: &str = r#"
if command -v update-ca-certificates >/dev/null; then
    install -D -m 644 "$1" /usr/local/share/ca-certificates/hopcheck.crt && update-ca-certificates
else
    install -D -m 644 "$1" /etc/pki/ca-trust/source/anchors/hopcheck.crt && update-ca-trust
fi"#;

/// What every node of a cell gets besides its distro.
#[derive(Default)]
pub struct Supplies {
    pub is_isolated: bool,
    pub image_archives: Vec<PathBuf>,
    /// The scenario has a webhook, whose pod needs the Python image.
    pub needs_python: bool,
}

/// A node that has its name and number, and does not exist yet.
pub struct Recruit {
    pub request: NodeRequest,
    pub role: Role,
    pub release: Release,
    pub settings: Settings,
}

impl Cluster<'_> {
    /// Gives the next node of this role its name, and the scenario's settings for that name.
    pub fn recruit(&self, role: Role, release: Release) -> Recruit {
        let made = &mut self.roster().made;
        made.push(role);
        let name = format!("{role}-{}", made.iter().filter(|other| **other == role).count());
        let hostname = self
            .spec
            .nodes
            .get(&name)
            .and_then(|node| node.hostname.clone())
            .map_or(name.clone(), |hostname| hostname.0);
        let settings = Settings::of_node(self.spec, &name, role);
        let number = made.len().try_into().unwrap_or(u8::MAX);
        let request = NodeRequest { name, hostname, number, memory: settings.memory, cpus: settings.cpus };
        Recruit { request, role, release, settings }
    }

    pub(super) async fn create(&self, recruits: Vec<Recruit>) -> Result<Vec<Member>> {
        let nodes = self.provider.create(&recruits.iter().map(|recruit| &recruit.request).collect::<Vec<_>>()).await?;
        Ok(recruits.into_iter().zip(nodes).map(|(recruit, node)| self.admit(recruit, node)).collect())
    }

    pub(super) fn admit(&self, Recruit { request, role, release, settings }: Recruit, node: Node) -> Member {
        let layout = self.distro.layout(role);
        self.history().record(Record::NodeAdded {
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
        Member { node, hostname: request.hostname, role, number: request.number, release, settings }
    }

    pub(super) async fn equip(&self, member: &Member) -> Done {
        let (node, layout) = (&member.node, self.distro.layout(member.role));
        let mut files = helper::files();
        if node.is_restricted {
            files.push(systemd::service(
                "hopcheck-runc",
                "",
                &helper::command("restricted_runc", &["wrap", layout.runc]),
                "",
            ));
        }
        node.upload(files).await?;
        self.recorder.follow(node, layout.log_files);
        if node.is_restricted {
            node.script(START_FOR_GOOD, &["hopcheck-runc"]).await?;
        }
        if !self.supplies.is_isolated {
            self.open_the_way_out(node, &layout).await?;
        }
        self.set_up_selinux(member).await?;
        for command in &self.spec.prepare {
            node.run(&command.0).await.with_context(|| format!("`prepare` failed at `{command}`"))?;
        }
        let link_kubeconfig = async {
            if member.is_server() {
                node.script(r#"mkdir -p "${2%/*}"; ln -sf "$1" "$2""#, &[layout.kubeconfig, KUBECONFIG]).await?;
            }
            Ok(())
        };
        tokio::try_join!(
            link_kubeconfig,
            self.supply_images(node, layout.image_folder),
            self.distro.install(member, &self.environment.store)
        )?;
        Ok(())
    }

    async fn open_the_way_out(&self, node: &Node, layout: &Layout) -> Result<()> {
        let egress = &self.environment.egress;
        let inside = [
            "127.0.0.1",
            "localhost",
            &self.provider.subnets().join(","),
            "10.42.0.0/16",
            "10.43.0.0/16",
            ".svc",
            ".cluster.local",
            ".hopcheck.local",
        ];
        let variables = egress.variables(&inside);
        if !variables.is_empty() {
            node.upload(layout.units().map(|unit| systemd::environment(unit, &variables)).collect()).await?;
        }
        if let Some(ca) = &egress.ca {
            let path = "/etc/hopcheck/ca.pem";
            node.upload(vec![File::text(path, ca)]).await?;
            node.script(TRUST_CA, &[path]).await?;
        }
        Ok(())
    }

    async fn supply_images(&self, node: &Node, folder: &str) -> Result<()> {
        node.run(&helper::command("image", &[&format!("{folder}/busybox.tar"), BUSYBOX_IMAGE, r#"["sh"]"#])).await?;
        if self.supplies.needs_python {
            let make = helper::command(
                "image",
                &[
                    &format!("{folder}/python.tar"),
                    PYTHON_IMAGE,
                    r#"["python3", "/webhook.py"]"#,
                    &format!("{}:/webhook.py", helper::path("webhook")),
                ],
            );
            node.script(MAKE_PYTHON_IMAGE, &make.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        }
        let archives = self.supplies.image_archives.iter().enumerate();
        let files: Vec<_> = archives
            .map(|(n, path)| {
                File::from_host(
                    format!("{folder}/{n}-{}", path.file_name().unwrap_or_default().display()),
                    path.clone(),
                )
            })
            .collect();
        if files.is_empty() { Ok(()) } else { node.upload(files).await }
    }

    /// Writes the member's settings and what they depend on.
    pub async fn configure(&self, member: &Member, servers: &[Member]) -> Result<()> {
        for (key, value) in &member.settings.config {
            self.environment.redactor.learn_named(key, value.as_str().unwrap_or_default());
        }
        if let Some(profile) = &member.settings.cis {
            cis::prepare(&member.node, profile).await?;
        }
        self.distro.configure(member, servers).await
    }
}
