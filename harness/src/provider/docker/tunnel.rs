//! An engine at `ssh://`, as a socket on this machine. One SSH connection carries all of a process's requests.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};
use hopcheck_core::base::text::last_lines;
use tokio::sync::OnceCell;

use crate::machine::script;

/// The path of a socket may be only about 100 bytes long, which rules out the temporary folder of macOS.
const FOLDER_PREFIX: &str = "/tmp/hopcheck-engine-";
const USUAL_SOCKET: &str = "/var/run/docker.sock";

/// The tunnel lasts while this holds its input open, which is until the process ends.
static TUNNEL: OnceCell<Child> = OnceCell::const_new();

fn folder() -> String {
    format!("{FOLDER_PREFIX}{}-{}", rustix::process::getuid().as_raw(), std::process::id())
}

/// The address at which this process has its tunnel, once it is open.
pub(super) fn near_end() -> String {
    format!("unix://{}/docker.sock", folder())
}

/// Whether this is the address of any hopcheck's tunnel.
pub(super) fn is_near_end(host: &str) -> bool {
    host.strip_prefix("unix://").is_some_and(|path| path.starts_with(FOLDER_PREFIX))
}

/// Opens the tunnel to `ssh://[USER@]HOST[:PORT][/SOCKET]`, unless it is open.
pub(super) async fn open(address: &str) -> Result<()> {
    let address = address.to_owned();
    TUNNEL.get_or_try_init(async || tokio::task::spawn_blocking(move || start(&address)).await?).await.map(drop)
}

fn start(address: &str) -> Result<Child> {
    let (destination, socket) = split(address);
    let folder = folder();
    // One is left if an earlier process of this id was killed with all its children. Another user's cannot be
    // removed, and then the making fails.
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::DirBuilder::new().mode(0o700).create(&folder).with_context(|| format!("cannot make {folder}"))?;
    tracing::debug!("Docker: opening a tunnel to {address}");
    let argv = script!("tunnel.sh").command_line(&[&folder, socket, "--", destination]);
    let mut command = Command::new(&argv[0]);
    let mut complaints = tempfile::tempfile()?;
    command.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
    // In a group of its own, it outlasts a Ctrl-C, so that clusters can still be removed.
    let mut tunnel = command.process_group(0).spawn()?;
    let output = BufReader::new(tunnel.stdout.as_mut().expect("piped"));
    // A shell's start-up files may print lines of their own.
    if output.lines().map_while(Result::ok).any(|line| line.ends_with("tunnel open")) {
        return Ok(tunnel);
    }
    tunnel.wait()?;
    std::io::Seek::rewind(&mut complaints)?;
    bail!("ssh must log in without a prompt, and says: {}", last_lines(&std::io::read_to_string(complaints)?, 5))
}

/// Returns the destination as ssh takes it, and the path of the engine's socket there.
fn split(address: &str) -> (&str, &str) {
    let scheme = "ssh://".len();
    let (destination, path) = address.split_at(address[scheme..].find('/').map_or(address.len(), |at| scheme + at));
    (destination, if matches!(path, "" | "/") { USUAL_SOCKET } else { path })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_name_the_socket() {
        assert_eq!(split("ssh://me@lab:2222"), ("ssh://me@lab:2222", USUAL_SOCKET));
        assert_eq!(split("ssh://lab/"), ("ssh://lab", USUAL_SOCKET));
        assert_eq!(split("ssh://lab/run/other.sock"), ("ssh://lab", "/run/other.sock"));
    }
}
