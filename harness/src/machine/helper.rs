//! The programs that run inside nodes, carried in the binary. They are Python, so that they work
//! whatever the host's system and the node's libc.

use super::File;

pub const FOLDER: &str = "/opt/hopcheck";

const PROGRAMS: &[(&str, &str)] = &[
    ("ask_http", include_str!("../../node/ask_http.py")),
    ("denials", include_str!("../../node/denials.py")),
    ("examine", include_str!("../../node/examine.py")),
    ("follow", include_str!("../../node/follow.py")),
    ("image", include_str!("../../node/image.py")),
    ("inquire", include_str!("../../node/inquire.py")),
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
