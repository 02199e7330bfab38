//! Getting hopcheck onto a host, and what it makes of that host before any cluster starts.

#[allow(dead_code)]
mod common;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;

use common::{START, on, repository};
use hopcheck_core::base::text::sha256_of_text;
use serde_json::{Value, json};

fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A command of hopcheck's for a user whose home is `home`, on a system with no certificate authorities.
fn hopcheck_at(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
    command.args(arguments).current_dir(home).env_clear().env("HOME", home);
    command.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", home.join("absent"));
    command
}

/// Makes the user's current context one whose engine gives this answer to every request.
fn use_engine(home: &Path, answer: Value) {
    let socket = home.join("engine.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            let body = answer.to_string();
            let _ = write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    let folder = home.join(".docker/contexts/meta").join(sha256_of_text("mine"));
    std::fs::create_dir_all(&folder).unwrap();
    let context = json!({"Endpoints": {"docker": {"Host": format!("unix://{}", socket.display())}}});
    std::fs::write(folder.join("meta.json"), context.to_string()).unwrap();
    std::fs::write(home.join(".docker/config.json"), r#"{"currentContext": "mine"}"#).unwrap();
}

#[test]
fn the_current_context_is_followed_and_podman_is_refused_by_name() {
    let home = tempfile::tempdir().unwrap();
    let podman = json!({"Name": "Podman Engine", "Version": "5.4.2"});
    use_engine(
        home.path(),
        json!({"ApiVersion": "1.41", "ServerVersion": "5.4.2", "Architecture": "amd64", "Components": [podman]}),
    );
    std::fs::write(home.path().join("demo.yaml"), format!("{START}steps: [exec: a]")).unwrap();
    for arguments in [&["doctor"][..], &["run", "demo.yaml", "--offline"]] {
        let (code, printed) = outcome(hopcheck_at(home.path(), arguments).env("DOCKER_HOST", ""));
        assert!(code == 3 && printed.contains("the engine is Podman 5.4.2"), "{printed}");
    }
}

#[test]
fn a_context_that_does_not_exist_stops_only_what_needs_an_engine() {
    let home = tempfile::tempdir().unwrap();
    let with_typo = |arguments: &[&str]| outcome(hopcheck_at(home.path(), arguments).env("DOCKER_CONTEXT", "colma"));
    assert_eq!(with_typo(&["new"]).0, 0);
    for arguments in [&["ps"][..], &["doctor"], &["run", "upgrade.yaml", "--offline"]] {
        let (code, printed) = with_typo(arguments);
        assert!(code == 3 && printed.contains("the Docker context `colma` cannot be used"), "{printed}");
    }
}

#[test]
fn a_box_url_is_an_address_for_a_named_box() {
    let check = |keys: &str| on(format!("{}steps: [exec: a]", START.replace('}', &format!(", {keys}}}"))), &["check"]);
    assert_eq!(check("provider: vagrant, box: a/b, box-url: 'https://example.test/b.json'").0, 0);
    for (keys, complaint) in [
        ("provider: vagrant, box-url: 'https://example.test/b.box'", "the box has no name"),
        ("provider: vagrant, box: a/b, box-url: example.test/b.box", "this is not an address"),
        ("box: a/b, box-url: 'https://example.test/b.box'", "only VMs have a box"),
    ] {
        let (code, printed) = check(keys);
        assert!(code == 2 && printed.contains(complaint), "{printed}");
    }
}

#[test]
fn the_install_script_replaces_the_program_only_with_one_that_is_whole_and_runs() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let release = |program: &str| {
        std::fs::create_dir_all(path("my release")).unwrap();
        std::fs::write(path("hopcheck"), format!("#!/bin/sh\n{program}\n")).unwrap();
        std::fs::set_permissions(path("hopcheck"), std::fs::Permissions::from_mode(0o755)).unwrap();
        for platform in ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"] {
            let archive = format!("my release/hopcheck-{platform}.tar.gz");
            assert_eq!(outcome(Command::new("tar").args(["-czf", &archive, "hopcheck"]).current_dir(&folder)).0, 0);
        }
    };
    let gather = || {
        let mut gather = Command::new(repository().join("ci/release"));
        gather.arg("--gather").arg(path("my release")).arg("image").env("HOPCHECK_DIST", path("my release"));
        assert_eq!(outcome(&mut gather).0, 0);
    };
    let install =
        || outcome(Command::new("sh").args(["my release/install.sh", "--into", "my bin"]).current_dir(&folder));
    let assert_refused = |complaint: &str| {
        let (code, printed) = install();
        assert!(code == 1 && printed.contains(complaint), "{printed}");
        assert_eq!(outcome(&mut Command::new(path("my bin/hopcheck"))), (0, "hopcheck 1\n".into()));
        assert_eq!(path("my bin").read_dir().unwrap().count(), 1);
    };
    release("echo hopcheck 1");
    gather();
    let (code, printed) = install();
    assert!(code == 0 && printed.starts_with("installed hopcheck 1 as"), "{printed}");
    release("exit 1");
    assert_refused("not the published");
    gather();
    assert_refused("does not run on this machine");
    std::fs::write(path("my release/SHA256SUMS"), "<html>Sign in</html>").unwrap();
    assert_refused("does not list hopcheck-");
}
