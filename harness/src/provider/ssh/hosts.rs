//! The hosts file: the machines that `--hosts` lists, and how each is reached.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use hopcheck_core::values::Command;
use hopcheck_core::yaml::{self, Invalid, Problem, Source, Span, Spanned, require};
use serde::{Deserialize, Serialize};

/// The machines of a hosts file, in its order. There is at least one.
#[derive(Clone, Debug)]
pub struct Hosts {
    pub path: PathBuf,
    pub machines: Vec<Host>,
}

/// One machine. Its paths are absolute, so that another process can reach it by this alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// What messages call it.
    pub name: String,
    /// What ssh is given: an address, a host name, or a `Host` of the user's SSH configuration.
    pub address: String,
    /// Its address for the other nodes, if the file gives one.
    pub node_address: Option<Ipv4Addr>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub key: Option<PathBuf>,
    pub jump: Option<String>,
    pub jump_key: Option<PathBuf>,
    pub known_hosts: Option<PathBuf>,
    pub accepts_new_host_key: bool,
    pub ssh_config: Option<PathBuf>,
    pub labels: BTreeMap<String, String>,
    pub power: Option<Power>,
}

/// The commands that switch a machine's power. They run on hopcheck's own machine, in `folder`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Power {
    pub off: Vec<String>,
    pub on: Vec<String>,
    pub folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename = "HostsFile|hosts", deny_unknown_fields)]
struct HostsFile {
    defaults: Option<Spanned<Entry>>,
    hosts: Spanned<Vec<Spanned<Entry>>>,
}

/// A machine as it is typed. Terraform writes `null` for what is not set.
#[derive(Clone, Default, Deserialize)]
#[serde(rename = "Host|address", deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: Option<Spanned<String>>,
    address: Option<Spanned<String>>,
    node_address: Option<Spanned<String>>,
    user: Option<Spanned<String>>,
    port: Option<Spanned<String>>,
    key: Option<Spanned<String>>,
    jump: Option<Spanned<String>>,
    jump_key: Option<Spanned<String>>,
    known_hosts: Option<Spanned<String>>,
    accept_new_host_key: Option<bool>,
    ssh_config: Option<Spanned<String>>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    power: Option<PowerEntry>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct PowerEntry {
    off: Command,
    on: Command,
}

impl Hosts {
    pub fn read(path: &Path) -> Result<Self, Invalid> {
        Self::parse(&Source::read(path)?)
    }

    fn parse(source: &Source) -> Result<Self, Invalid> {
        let documents = source.documents()?;
        let machines = match documents.as_slice() {
            [document] if !document.is_null() => read_machines(document, source),
            [_, second, ..] => Err(Problem::at(second.span, "a hosts file is one document").fix("join the lists")),
            _ => Err(Problem::new("it lists no machine").fix("write `hosts:`, and under it `- address: ADDRESS`")),
        };
        Ok(Self { path: source.path.clone(), machines: machines.map_err(|problem| source.explain(problem))? })
    }
}

fn read_machines(document: &yaml::Node, source: &Source) -> Result<Vec<Host>, Problem> {
    if document.entries().iter().any(|(_, output)| output.get("value").is_some() && output.get("type").is_some()) {
        let fix = "name one output, as in `terraform output -json hosts`";
        return Err(Problem::at(document.span, "this is Terraform's list of all outputs").fix(fix));
    }
    let HostsFile { defaults, hosts } = yaml::read(document)?;
    let defaults = defaults.map(|defaults| defaults.value).unwrap_or_default();
    if let Some(own) = [&defaults.name, &defaults.address, &defaults.node_address].into_iter().flatten().next() {
        return Err(Problem::at(own.span, "machines cannot share this").fix("move it to one of the `hosts`"));
    }
    require(!hosts.is_empty(), hosts.span, "it lists no machine", "add one, such as `- address: 192.0.2.10`")?;
    let mut machines: Vec<Host> = Vec::new();
    for entry in hosts.iter() {
        let host = entry.resolve(entry.span, &defaults, source)?;
        let way = |host: &Host| (host.address.clone(), host.port.unwrap_or(22), host.jump.clone());
        let is_new = !machines.iter().any(|other| way(other) == way(&host));
        require(is_new, entry.span, "this machine is listed twice", "remove one, or correct its address")?;
        let is_distinct = !machines.iter().any(|other| other.name == host.name);
        require(is_distinct, entry.span, "another machine has this name", "give each a `name` of its own")?;
        let is_shared = |other: &Host| other.node_address.is_some() && other.node_address == host.node_address;
        let problem = "another machine has this `node-address`";
        require(!machines.iter().any(is_shared), entry.span, problem, "give each its own")?;
        machines.push(host);
    }
    Ok(machines)
}

impl Entry {
    fn resolve(&self, span: Span, defaults: &Self, source: &Source) -> Result<Host, Problem> {
        // Terraform writes an empty text for an attribute that a resource lacks.
        let given = |key: fn(&Self) -> &Option<Spanned<String>>| {
            let typed = key(self).as_ref().or(key(defaults).as_ref())?;
            Some(Spanned { value: typed.trim().to_owned(), span: typed.span }).filter(|text| !text.is_empty())
        };
        let file = |key| given(key).map(|typed| existing_file(&typed, source)).transpose();
        let missing = || Problem::at(span, "this machine has no `address`").fix("give the address that SSH reaches");
        let address = given(|entry| &entry.address).ok_or_else(missing)?;
        let is_plain = address.parse::<std::net::IpAddr>().is_ok() || is_word(&address, "");
        require(is_plain, address.span, "this is no address or host name", "give the `user` and the `port` apart")?;
        let user = given(|entry| &entry.user);
        if let Some(user) = &user {
            require(is_word(user, "@"), user.span, "this is no user's name", "write it like ec2-user")?;
        }
        let jump = given(|entry| &entry.jump);
        if let Some(jump) = &jump {
            let fix = "write it as for `ssh -J`, like admin@bastion.example.com:22";
            require(is_word(jump, "@:,[]"), jump.span, "this is no jump host", fix)?;
        }
        let port = given(|entry| &entry.port).map(|port| {
            let number = port.parse().map(std::num::NonZeroU16::get);
            number.map_err(|_| Problem::at(port.span, "this is no port").fix("write a number from 1 to 65535"))
        });
        let port = port.transpose()?;
        let node_address = given(|entry| &entry.node_address).map(|address| {
            address
                .parse()
                .map_err(|_| Problem::at(address.span, "this is no IPv4 address").fix("write it like 10.0.0.5"))
        });
        let usual_name = port.map_or(address.value.clone(), |port| format!("{}:{port}", *address));
        let power = self.power.as_ref().or(defaults.power.as_ref()).map(|PowerEntry { off, on }| Power {
            off: off.0.clone(),
            on: on.0.clone(),
            folder: absolute(source.beside(".", span)),
        });
        // ssh makes this file if it may add to it.
        let accepts_new_host_key = self.accept_new_host_key.or(defaults.accept_new_host_key).unwrap_or(false);
        let known_hosts = match given(|entry| &entry.known_hosts) {
            Some(typed) if accepts_new_host_key => Some(path_of(&typed, source)?),
            _ => file(|entry| &entry.known_hosts)?,
        };
        Ok(Host {
            name: given(|entry| &entry.name).map_or(usual_name, |name| name.value),
            address: address.value,
            node_address: node_address.transpose()?,
            user: user.map(|user| user.value),
            port,
            key: file(|entry| &entry.key)?,
            jump: jump.map(|jump| jump.value),
            jump_key: file(|entry| &entry.jump_key)?,
            known_hosts,
            accepts_new_host_key,
            ssh_config: file(|entry| &entry.ssh_config)?,
            labels: defaults.labels.clone().into_iter().chain(self.labels.clone()).collect(),
            power,
        })
    }
}

/// Whether ssh can take the text for neither an option nor shell. `further` holds the other signs that it may have.
fn is_word(text: &str, further: &str) -> bool {
    !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c) || further.contains(c))
}

fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}

fn path_of(typed: &Spanned<String>, source: &Source) -> Result<PathBuf, Problem> {
    // With a span, the message would quote the key.
    if typed.contains("PRIVATE KEY") {
        return Err(Problem::new("it holds a private key").fix("write the key to a file, and give that file's path"));
    }
    let in_home = typed.strip_prefix("~/").zip(dirs::home_dir()).map(|(rest, home)| home.join(rest));
    let path = in_home.unwrap_or_else(|| absolute(source.beside(typed, typed.span)));
    let is_plain = path.to_str().is_some_and(|text| !text.contains(['"', '\n', '\\', '%']) && !text.contains("${"));
    require(is_plain, typed.span, "ssh would not take this path as it is", "use one without \", \\, % or ${")?;
    Ok(path)
}

fn existing_file(typed: &Spanned<String>, source: &Source) -> Result<PathBuf, Problem> {
    let path = path_of(typed, source)?;
    let fix = "a relative path starts at the hosts file's folder";
    require(path.is_file(), typed.span, &format!("there is no file {}", path.display()), fix)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<Host>, String> {
        let source = Source::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("hosts.yaml"), text);
        Hosts::parse(&source).map(|hosts| hosts.machines).map_err(|invalid| invalid.0)
    }

    #[test]
    fn what_terraform_writes_is_read_like_what_a_person_types() {
        let typed = "defaults: {user: qa, key: Cargo.toml, labels: {os: sles, size: 2}}\n\
                     hosts:\n  - a.example\n  - {address: b.example, port: 2222, labels: {os: rocky}}\n";
        let written = r#"[
            {"address": "a.example", "jump": "", "port": null, "user": "qa", "key": "Cargo.toml",
             "labels": {"os": "sles", "size": "2"}},
            {"address": "b.example", "node-address": null, "port": "2222", "user": "qa", "key": "./Cargo.toml",
             "labels": {"os": "rocky", "size": 2}}]"#;
        let machines = read(typed).unwrap();
        assert_eq!(machines, read(written).unwrap());
        assert_eq!((machines[1].name.as_str(), machines[1].labels["os"].as_str()), ("b.example:2222", "rocky"));
        assert_eq!(machines[0].key, Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")));
    }

    #[test]
    fn a_mistake_is_shown_at_its_place() {
        for (text, place, words) in [
            ("hosts:\n  - adress: a", ":2:5", "did you mean `address`?"),
            ("hosts:\n  - {address: a, node_address: 10.0.0.1}", ":2:18", "did you mean `node-address`?"),
            ("hosts:\n  - user: qa", ":2:5", "has no `address`"),
            ("hosts:\n  - address: ''", ":2:5", "has no `address`"),
            ("- qa@a:22", ":1:3", "give the `user` and the `port` apart"),
            ("- -oProxyCommand=x", ":1:3", "no address or host name"),
            ("- {address: a, jump: 'b; reboot'}", ":1:22", "no jump host"),
            ("- {address: a, port: 70000}", ":1:22", "no port"),
            ("- {address: a, node-address: 10.0.0.1/24}", ":1:30", "no IPv4 address"),
            ("- {address: a, key: absent.pem}", ":1:21", "there is no file"),
            ("- {address: a, power: {off: x}}", ":1:23", "`on` is missing"),
            ("- a\n- {address: a, port: 22}", ":2:3", "listed twice"),
            ("- {name: x, address: a}\n- {name: x, address: b}", ":2:3", "another machine has this name"),
            (
                "- {address: a, node-address: 10.0.0.1}\n- {address: b, node-address: 10.0.0.1}",
                ":2:3",
                "this `node-add",
            ),
            ("defaults: {address: a}\nhosts: [b]", ":1:21", "cannot share this"),
            ("hosts: []", ":1:8", "lists no machine"),
            ("", "", "lists no machine"),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(&format!("hosts.yaml{place}: ")) && error.contains(words), "{text}\n{error}");
        }
    }

    #[test]
    fn a_pasted_key_is_not_quoted() {
        let error = read("- {address: a, key: \"-----BEGIN OPENSSH PRIVATE KEY-----\\nb3BlbnNzaC1\"}").unwrap_err();
        assert!(error.contains("give that file's path") && !error.contains("b3Blbn"), "{error}");
    }
}
