//! Which engine is meant. The rules are those of Docker's own client.
//!
//! bollard, testcontainers and the `docker` program each look for an engine in their own way, and agree only on
//! `DOCKER_HOST`. So hopcheck puts its answer there, by starting itself again, since Rust has no safe way to change
//! the environment of a running program. That also keeps a run on its engine if the user switches contexts meanwhile.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use hopcheck_core::base::text::sha256_of_text;
use serde_json::Value;

use super::tunnel;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
/// While `DOCKER_HOST` names the near end of a tunnel, this variable has the engine's real address.
const BEHIND_TUNNEL: &str = "HOPCHECK_TUNNEL_TO";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Endpoint {
    /// The engine's address, unless it is the default one.
    pub host: Option<String>,
    /// The folder with ca.pem, cert.pem and key.pem, if the engine is reached by TLS.
    certificates: Option<PathBuf>,
}

/// Makes every Docker client in this process, and in its children, use the engine that the user has chosen.
///
/// Call it before anything else, because it may start the program again. It reports nothing: most commands need no
/// engine, and those that do get the error from `Endpoint::pinned`.
pub fn pin_engine() {
    let (Ok(endpoint), Ok(program)) = (Endpoint::find(), std::env::current_exe()) else { return };
    if endpoint.is_pinned() {
        return;
    }
    let mut arguments = std::env::args_os();
    let mut again = Command::new(program);
    again.arg0(arguments.next().unwrap_or_default()).args(arguments);
    for (name, value) in endpoint.variables() {
        match value {
            Some(value) => again.env(name, value),
            None => again.env_remove(name),
        };
    }
    let _failure = again.exec();
}

impl Endpoint {
    pub fn find() -> Result<Self> {
        Self::from_variables(&|name| std::env::var(name).ok(), dirs::home_dir().as_deref())
    }

    /// Returns the endpoint that `pin_engine` has put into the environment.
    pub fn pinned() -> Result<Self> {
        let endpoint = Self::find()?;
        ensure!(endpoint.is_pinned(), "hopcheck could not start itself again with DOCKER_HOST={endpoint}; set that");
        Ok(endpoint)
    }

    pub fn is_behind_ssh(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host.starts_with("ssh://"))
    }

    fn from_variables(variable: &dyn Fn(&str) -> Option<String>, home: Option<&Path>) -> Result<Self> {
        let given = |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let folder = given("DOCKER_CONFIG").map(PathBuf::from).or(home.map(|home| home.join(".docker")));
        let folder = folder.unwrap_or_else(|| "/.docker".into());
        if let Some(host) = given("DOCKER_HOST") {
            let host = given(BEHIND_TUNNEL).filter(|_| tunnel::is_near_end(&host)).unwrap_or(host);
            let certificates = given("DOCKER_CERT_PATH").map_or(folder, PathBuf::from);
            let has_tls = given("DOCKER_TLS_VERIFY").is_some() || host.starts_with("https://");
            return Self::at(&host, has_tls.then_some(certificates));
        }
        let context = match given("DOCKER_CONTEXT") {
            Some(context) => context,
            None => {
                let config = read_json(&folder.join("config.json")).unwrap_or_default();
                config["currentContext"].as_str().unwrap_or_default().to_owned()
            }
        };
        if matches!(context.as_str(), "" | "default") {
            return Ok(Self::default());
        }
        Self::of_context(&context, &folder.join("contexts"))
            .with_context(|| format!("the Docker context `{context}` cannot be used; see `docker context ls`"))
    }

    fn of_context(name: &str, store: &Path) -> Result<Self> {
        let id = sha256_of_text(name);
        let description = read_json(&store.join("meta").join(&id).join("meta.json"))?;
        let endpoint = &description["Endpoints"]["docker"];
        ensure!(endpoint["SkipTLSVerify"] != true, "it has skip-tls-verify, and hopcheck always verifies an engine");
        let certificates = Some(store.join("tls").join(id).join("docker")).filter(|folder| folder.is_dir());
        Self::at(endpoint["Host"].as_str().context("it names no engine")?, certificates)
    }

    fn at(host: &str, certificates: Option<PathBuf>) -> Result<Self> {
        let (scheme, rest) = host.split_once("://").unwrap_or(("tcp", host));
        match scheme {
            "unix" | "ssh" => Ok(Self { host: Some(host.to_owned()), certificates: None }),
            "tcp" | "http" | "https" if !rest.starts_with('/') => {
                let has_port = rest.rsplit(']').next().is_some_and(|end| end.contains(':'));
                let port = if has_port || scheme != "tcp" { "" } else { ":2375" };
                Ok(Self { host: Some(format!("{scheme}://{}{port}", rest.trim_end_matches('/'))), certificates })
            }
            _ => bail!("`{host}` is not an engine's address; write unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST"),
        }
    }

    /// The variables that lead a client here. Those without a value must not be set.
    fn variables(&self) -> Vec<(&'static str, Option<String>)> {
        let (host, behind_tunnel) = if self.is_behind_ssh() {
            (Some(tunnel::near_end()), self.host.clone())
        } else {
            (self.host.clone(), None)
        };
        let mut variables = vec![
            ("DOCKER_HOST", host),
            (BEHIND_TUNNEL, behind_tunnel),
            ("DOCKER_TLS_VERIFY", self.certificates.as_ref().map(|_| "1".into())),
        ];
        variables.extend(self.certificates.iter().map(|path| ("DOCKER_CERT_PATH", Some(path.display().to_string()))));
        variables
    }

    fn is_pinned(&self) -> bool {
        self.variables().into_iter().all(|(name, value)| std::env::var(name).ok() == value)
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.host.as_deref().unwrap_or(DEFAULT_HOST))
    }
}

fn read_json(path: &Path) -> Result<Value> {
    let read = || anyhow::Ok(serde_json::from_str(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn add_context(home: &Path, name: &str, endpoint: Value) {
        let folder = home.join(".docker/contexts/meta").join(sha256_of_text(name));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("meta.json"), json!({"Endpoints": {"docker": endpoint}}).to_string()).unwrap();
    }

    fn find(home: &Path, variables: &[(&str, &str)]) -> Result<Endpoint> {
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Endpoint::from_variables(&variable, Some(home))
    }

    #[test]
    fn the_variable_comes_before_the_named_context_and_that_before_the_current_one() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        let host = |variables: &[(&str, &str)]| find(home, variables).unwrap().to_string();
        assert_eq!(host(&[]), DEFAULT_HOST);
        add_context(home, "colima", json!({"Host": "unix:///colima.sock"}));
        add_context(home, "lab", json!({"Host": "ssh://me@lab.test"}));
        std::fs::write(home.join(".docker/config.json"), r#"{"currentContext": "colima"}"#).unwrap();
        assert_eq!(host(&[]), "unix:///colima.sock");
        assert_eq!(host(&[("DOCKER_HOST", ""), ("DOCKER_CONTEXT", "")]), "unix:///colima.sock");
        assert_eq!(host(&[("DOCKER_CONTEXT", "lab")]), "ssh://me@lab.test");
        assert_eq!(host(&[("DOCKER_CONTEXT", "default")]), DEFAULT_HOST);
        assert_eq!(host(&[("DOCKER_CONTEXT", "lab"), ("DOCKER_HOST", "docker.test")]), "tcp://docker.test:2375");
        assert_eq!(host(&[("DOCKER_CONFIG", home.join("other").to_str().unwrap())]), DEFAULT_HOST);
    }

    #[test]
    fn what_was_pinned_is_found_again() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        add_context(home, "ssh", json!({"Host": "ssh://me@lab.test:2222"}));
        add_context(home, "tls", json!({"Host": "tcp://[::1]:2376"}));
        let certificates = home.join(".docker/contexts/tls").join(sha256_of_text("tls")).join("docker");
        std::fs::create_dir_all(&certificates).unwrap();
        assert_eq!(find(home, &[("DOCKER_CONTEXT", "tls")]).unwrap().certificates, Some(certificates));
        for context in ["ssh", "tls", "default"] {
            let endpoint = find(home, &[("DOCKER_CONTEXT", context), ("DOCKER_TLS_VERIFY", "1")]).unwrap();
            let pinned = endpoint.variables();
            let pinned: Vec<_> = pinned.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
            assert_eq!(find(home, &pinned).unwrap(), endpoint);
        }
    }

    #[test]
    fn a_choice_that_cannot_be_followed_never_leads_to_the_default_engine() {
        let home = tempfile::tempdir().unwrap();
        add_context(home.path(), "lax", json!({"Host": "tcp://lab.test:2376", "SkipTLSVerify": true}));
        for (variable, complaint) in [
            (("DOCKER_CONTEXT", "colma"), "the Docker context `colma` cannot be used"),
            (("DOCKER_CONTEXT", "lax"), "skip-tls-verify"),
            (("DOCKER_HOST", "/var/run/docker.sock"), "write unix:///PATH"),
            (("DOCKER_HOST", "npipe:////./pipe/docker"), "is not an engine's address"),
        ] {
            let error = format!("{:#}", find(home.path(), &[variable]).unwrap_err());
            assert!(error.contains(complaint), "{error}");
        }
    }
}
