//! The images that nodes get: hopcheck's own, and those that the scenario names.

use anyhow::Result;
use hopcheck_core::base::labels::BUSYBOX_IMAGE;
use hopcheck_core::history::{Done, Stop};
use indexmap::IndexSet;

use super::Nodes;
use crate::distro::{Image, Member, image};
use crate::machine::{File, Node, helper, script};

pub const PYTHON_IMAGE: &str = "hopcheck.local/python:1";

impl Nodes<'_> {
    /// Puts a new member's images where its distro loads them from as it starts.
    pub(super) async fn stage_images(&self, member: &Member) -> Result<()> {
        let node = &member.node;
        let folder = self.distro.layout(member.role).image_folder;
        make_busybox(node, &format!("{folder}/busybox.tar"), BUSYBOX_IMAGE).await?;
        if self.supplies.needs_python {
            make_python(node, &format!("{folder}/python.tar")).await?;
        }
        let images: IndexSet<_> = self.supplies.images.iter().chain(&member.settings.images).collect();
        let mut files = Vec::new();
        for (index, image) in images.into_iter().enumerate() {
            match image {
                Image::Archive(path) => {
                    let name = path.file_name().unwrap_or_default().display();
                    files.push(File::from_host(format!("{folder}/{index}-{name}"), path.clone()));
                }
                Image::Busybox(name) => make_busybox(node, &format!("{folder}/{index}-busybox.tar"), name).await?,
            }
        }
        if files.is_empty() { Ok(()) } else { node.upload(files).await }
    }

    /// Whether the member's container runtime can be counted on to take images now.
    pub fn can_import_images(&self, member: &Member) -> bool {
        self.is_left_running(member) && !self.is_in_mid_hop(member)
    }

    /// Loads images into the member's running container runtime. It is a failure if that refuses one.
    pub async fn import_images(&self, member: &Member, images: &[Image]) -> Done {
        let node = &member.node;
        let command = self.distro.import_command();
        for image in images {
            self.session.waiter.doing(format!("{} was loading images", member.name()));
            let imported = match image {
                Image::Archive(path) => image::import(node, &command, path).await,
                Image::Busybox(name) => {
                    let archive = "/var/lib/hopcheck/busybox.tar";
                    make_busybox(node, archive, name).await?;
                    image::import_from_node(node, &command, archive).await
                }
            };
            imported.map_err(Stop::of_command)?;
        }
        Ok(())
    }

    /// Loads the image of webhooks into the running container runtime of a member that started without it.
    pub(super) async fn import_python(&self, member: &Member) -> Result<()> {
        let archive = "/var/lib/hopcheck/python.tar";
        make_python(&member.node, archive).await?;
        image::import_from_node(&member.node, &self.distro.import_command(), archive).await
    }
}

async fn make_busybox(node: &Node, archive: &str, name: &str) -> Result<()> {
    node.run(&helper::command("image", &[archive, name, r#"["sh"]"#])).await.map(drop)
}

async fn make_python(node: &Node, archive: &str) -> Result<()> {
    let [webhook, storage] = ["webhook", "storage"].map(|program| format!("{}:/{program}.py", helper::path(program)));
    let make = helper::command("image", &[archive, PYTHON_IMAGE, r#"["python3", "/webhook.py"]"#, &webhook, &storage]);
    node.script(script!("make-python-image.sh"), &make.iter().map(String::as_str).collect::<Vec<_>>()).await.map(drop)
}
