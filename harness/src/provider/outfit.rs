//! What a VM or a listed machine gets before it is a node: a way out, packages and busybox.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tokio::io::AsyncWriteExt;

use crate::fetch::Egress;
use crate::machine::{File, Invocation, Node, script};

/// The scripts that install packages read the proxy from this file.
const PROXY_FILE: &str = "/etc/hopcheck/proxy.sh";
const CA_FILE: &str = "/etc/hopcheck/ca.pem";

/// Installs the packages that the machine lacks, by way of `egress` if it has a way out.
pub async fn install_missing(node: &Node, egress: Option<&Egress>, needs_runtime: bool) -> Result<()> {
    if let Some(egress) = egress {
        open_the_way_out(node, egress).await?;
    }
    node.install(script!("install-missing.sh"), &[&needs_runtime.to_string()]).await.map(drop)
}

async fn open_the_way_out(node: &Node, egress: &Egress) -> Result<()> {
    let mut exports = Vec::new();
    for (name, value) in egress.variables(&["localhost", "127.0.0.1"]) {
        exports.push(format!("export {name}={}", shlex::try_quote(&value)?));
    }
    if !exports.is_empty() {
        write_file(node, PROXY_FILE, &exports.join("\n")).await?;
    }
    if let Some(ca) = &egress.ca {
        write_file(node, CA_FILE, ca).await?;
        node.script(script!("../../node/trust-ca.sh"), &[CA_FILE]).await?;
    }
    Ok(())
}

/// The text is not recorded, since a proxy's address may hold a password.
async fn write_file(node: &Node, path: &str, text: &str) -> Result<()> {
    let script = script!("write-file.sh");
    let writing = async {
        let mut process = node.spawn(&script.command_line(&[path])).await?;
        process.stdin.write_all(text.as_bytes()).await?;
        process.finish().await
    };
    Invocation::new(&node.name, script.name, &[path]).run(writing).await.map(drop)
}

/// Where the host could not get Debian's busybox, as under `--offline`, the machine's own will do if it has a web server.
pub async fn supply_busybox(node: &Node, busybox: Result<&PathBuf, &String>) -> Result<()> {
    match busybox {
        Ok(path) => node.upload(vec![File::from_host("/usr/local/bin/busybox", path.clone()).executable()]).await,
        Err(why) => {
            let programs = node.output(&["sh", "-c", "busybox --list"]).await?.stdout;
            ensure!(
                programs.lines().any(|program| program == "httpd"),
                "it has no busybox with httpd, and Debian's, which `hopcheck pull` gets, is not at hand: {why}"
            );
            Ok(())
        }
    }
}
