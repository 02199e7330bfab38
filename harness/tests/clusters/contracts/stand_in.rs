//! Images that go by upstream's names and hold only busybox and what a test adds. They are written as archives, so
//! that the host's engine never has a false image under a real name.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{docker, node_image, succeed};

/// The body of a script that runs until it is stopped.
pub const IDLE: &str = "trap exit TERM; sleep 86400 & wait";
/// The body of a script that succeeds at once.
pub const DONE: &str = "exit 0";

/// The body of a script that answers probes at `path` on `port`, and lets the script go on.
pub fn serve(port: u16, path: &str) -> String {
    format!("mkdir -p /dev/shm/www && echo ok >/dev/shm/www{path} && httpd -p {port} -h /dev/shm/www")
}

/// Its entrypoint is /entry, and like most real images it runs as root unless told otherwise.
#[derive(Clone)]
pub struct StandIn {
    applets: Vec<String>,
    files: BTreeMap<String, Vec<u8>>,
    user: &'static str,
}

impl StandIn {
    pub fn new() -> Self {
        let image = node_image();
        let in_node = ["run", "--rm", "--network=none", &image];
        let busybox = Command::new("docker").args(in_node).args(["cat", "/bin/busybox"]).output().unwrap();
        assert!(busybox.status.success(), "{busybox:?}");
        let applets = docker(&[&in_node[..], &["busybox", "--list"]].concat()).lines().map(String::from).collect();
        Self { applets, files: BTreeMap::from([("/bin/busybox".into(), busybox.stdout)]), user: "" }
    }

    pub fn user(self, user: &'static str) -> Self {
        Self { user, ..self }
    }

    pub fn bytes(mut self, path: &str, content: Vec<u8>) -> Self {
        self.files.insert(path.into(), content);
        self
    }

    pub fn script(self, path: &str, body: &str) -> Self {
        self.bytes(path, format!("#!/bin/sh\n{body}\n").into())
    }

    pub fn file(self, path: &str, source: &Path) -> Self {
        self.bytes(path, std::fs::read(source).unwrap())
    }

    /// Adds a program of this host with its libraries, in place of busybox's if that has one.
    pub fn host_program(self, name: &str) -> Self {
        let program = succeed(Command::new("sh").args(["-c", "command -v \"$0\"", name]));
        let linked = succeed(Command::new("ldd").arg(&program));
        let library = Regex::new(r"(/\S+) \(0x").unwrap();
        let image = self.file(&format!("/bin/{name}"), program.as_ref());
        library.captures_iter(&linked).fold(image, |image, found| image.file(&found[1], found[1].as_ref()))
    }

    /// Writes the image as `docker save` would, under each of `names`.
    pub fn save(&self, archive: &Path, names: &[impl AsRef<str>]) {
        let layer = self.layer();
        let digest: String = Sha256::digest(&layer).iter().map(|byte| format!("{byte:02x}")).collect();
        let config = json!({
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "os": "linux",
            "config": {"Entrypoint": ["/entry"], "User": self.user, "Env": ["PATH=/usr/bin:/bin"]},
            "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
        });
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        let manifest = json!([{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]);
        let mut tar = tar::Builder::new(std::fs::File::create(archive).unwrap());
        add(&mut tar, "manifest.json", manifest.to_string().as_bytes());
        add(&mut tar, "config.json", config.to_string().as_bytes());
        add(&mut tar, "layer.tar", &layer);
        tar.finish().unwrap();
    }

    fn layer(&self) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for applet in self.applets.iter().filter(|applet| !self.files.contains_key(&format!("/bin/{applet}"))) {
            let mut link = header(0);
            link.set_entry_type(tar::EntryType::Symlink);
            tar.append_link(&mut link, format!("bin/{applet}"), "busybox").unwrap();
        }
        for (path, content) in &self.files {
            add(&mut tar, path.trim_start_matches('/'), content);
        }
        tar.into_inner().unwrap()
    }
}

fn header(size: usize) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size as u64);
    header.set_mode(0o755);
    header
}

fn add(tar: &mut tar::Builder<impl std::io::Write>, path: &str, content: &[u8]) {
    tar.append_data(&mut header(content.len()), path, content).unwrap();
}
