//! Unit files.

use super::File;

/// One word of a unit file, which systemd will neither split nor expand.
fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

/// A service that runs `command` and is started again whenever it ends.
pub fn service(name: &str, after: &str, command: &[String], further_lines: &str) -> File {
    let command = command.iter().map(|word| quoted(word).replace('$', "$$")).collect::<Vec<_>>().join(" \\\n    ");
    let unit = format!(
        "[Unit]\nAfter={after}\nStartLimitIntervalSec=0\n\n\
         [Service]\nExecStart={command}\nRestart=always\nRestartSec=1\n{further_lines}\n\n\
         [Install]\nWantedBy=multi-user.target\n"
    );
    File::text(format!("/etc/systemd/system/{name}.service"), unit).public()
}

/// Adds to a unit's environment. A drop-in outlasts installers, which write the unit itself anew.
pub fn environment(unit: &str, variables: &[(&str, String)]) -> File {
    let lines = variables.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    File::text(
        format!("/etc/systemd/system/{unit}.service.d/hopcheck.conf"),
        format!("[Service]\n{}", lines.collect::<String>()),
    )
    .public()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Content;

    #[test]
    fn an_argument_cannot_become_another_line_or_a_variable() {
        let unit = service("x", "", &["/bin/x".into(), "--a=\"5%\" $HOME\nUser=me".into()], "");
        let Content::Bytes(text) = unit.content else { panic!("a unit is text") };
        assert!(String::from_utf8_lossy(&text).contains(r#"    "--a=\"5%%\" $$HOME\nUser=me""#));
    }
}
