//! The programs that run inside nodes, carried in the binary. They are Python, so that they work
//! whatever the host's system and the node's libc.

use anyhow::{Result, bail};
use tokio::io::AsyncBufReadExt;

use super::{Duplex, File, Machine};

pub const FOLDER: &str = "/opt/hopcheck";

const PROGRAMS: &[(&str, &str)] = &[
    ("ask_http", include_str!("../../node/ask_http.py")),
    ("denials", include_str!("../../node/denials.py")),
    ("examine", include_str!("../../node/examine.py")),
    ("follow", include_str!("../../node/follow.py")),
    ("image", include_str!("../../node/image.py")),
    ("inquire", include_str!("../../node/inquire.py")),
    ("present", include_str!("../../node/present.py")),
    ("probe", include_str!("../../node/probe.py")),
    ("relay", include_str!("../../node/relay.py")),
    ("restricted_runc", include_str!("../../node/restricted_runc.py")),
    ("static_pods", include_str!("../../node/static_pods.py")),
    ("storage", include_str!("../../node/storage.py")),
    ("versions", include_str!("../../node/versions.py")),
    ("webhook", include_str!("../../node/webhook.py")),
];

pub fn path(program: &str) -> String {
    format!("{FOLDER}/{program}.py")
}

pub fn source(program: &str) -> &'static str {
    PROGRAMS.iter().find(|(name, _)| *name == program).expect("a helper of this name").1
}

/// The helper that a command line from `command` runs.
pub fn name_in(argv: &[String]) -> Option<&'static str> {
    PROGRAMS.iter().map(|(name, _)| *name).find(|name| argv.get(2) == Some(&path(name)))
}

pub fn files() -> Vec<File> {
    // image.py puts this script into its images.
    let wget = File::text(format!("{FOLDER}/wget.sh"), include_str!("../../node/wget.sh"));
    PROGRAMS.iter().map(|(name, source)| File::text(path(name), *source).executable()).chain([wget]).collect()
}

pub fn command(program: &str, arguments: &[&str]) -> Vec<String> {
    [&["python3", "-IS", &path(program)], arguments].concat().into_iter().map(str::to_owned).collect()
}

/// Whether `command` made this command line.
pub fn is_run_by(argv: &[String]) -> bool {
    argv.get(2).is_some_and(|program| argv[0] == "python3" && program.starts_with(FOLDER))
}

/// Opens a TCP connection to one of a machine's own ports through relay.py, which waits up to a second for a listener.
pub async fn relay(machine: &dyn Machine, port: u16) -> Result<Box<dyn Duplex>> {
    let (mut reader, writer) = machine.spawn(command("relay", &[&port.to_string()])).await?.into_pipe();
    let mut greeting = String::new();
    reader.read_line(&mut greeting).await?;
    if greeting.trim() != "connected" {
        bail!("nothing listens there");
    }
    Ok(Box::new(tokio::io::join(reader, writer)))
}
