//! The kubeconfig of an external cluster. Only the file and the context that the user has named are ever used.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use hopcheck_core::history::Redactor;
use hopcheck_core::yaml::{Invalid, Problem};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use serde::{Deserialize, Serialize};

/// One context of one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct KubeContext {
    /// It is absolute, so that it means the same to a program in another folder.
    pub file: PathBuf,
    pub name: String,
}

impl KubeContext {
    /// Finds the context of this name, or else the file's only one. `current-context` is never followed, since any
    /// `kubectl config use-context` changes it.
    pub fn choose(file: &Path, name: Option<&str>) -> Result<Self, Invalid> {
        let refuse = |problem: Problem| Invalid(format!("{}: {}", file.display(), Invalid::from(problem)));
        let kubeconfig = read(file).map_err(|error| Invalid(error.to_string()))?;
        let names: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
        let name = match (name, &names[..]) {
            (_, []) => {
                return Err(refuse(Problem::new("it has no context").fix("give a kubeconfig that kubectl can use")));
            }
            (Some(name), _) if !names.contains(&name) => return Err(refuse(Problem::unknown("context", name, names))),
            (Some(name), _) | (None, &[name]) => name,
            (None, _) => {
                let fix = format!("name one with --context, or with `context` in a scenario: {}", names.join(", "));
                return Err(refuse(Problem::new("it has several contexts, and hopcheck chooses none").fix(fix)));
            }
        };
        require_its_parts(&kubeconfig, name).map_err(refuse)?;
        let file = std::path::absolute(file).map_err(|error| refuse(Problem::new(error.to_string())))?;
        Ok(Self { file, name: name.to_owned() })
    }

    /// Whether a program that is given only the file would use this context.
    pub fn is_current(&self) -> bool {
        read(&self.file).is_ok_and(|kubeconfig| kubeconfig.current_context.as_ref() == Some(&self.name))
    }

    /// Reads the file as it is now, and teaches the redactor the context's credentials.
    pub(super) async fn load(&self, redactor: &Redactor) -> Result<kube::Config> {
        let kubeconfig = read(&self.file)?;
        require_its_parts(&kubeconfig, &self.name).map_err(|problem| anyhow!("{}: {problem}", self.file.display()))?;
        let options = KubeConfigOptions { context: Some(self.name.clone()), ..KubeConfigOptions::default() };
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await;
        let mut config = config.map_err(|error| anyhow!("{}: {error}", self.file.display()))?;
        // A request that is sent again in secret would hide an outage from the probe.
        config.default_retry = false;
        let user = serde_json::to_value(&config.auth_info)?;
        redactor.learn_named_in(&user);
        redactor.learn(user["client-key-data"].as_str().unwrap_or_default());
        Ok(config)
    }
}

/// Without its user, kube would go on with no credential, and the API's refusal would hide the typo.
fn require_its_parts(kubeconfig: &Kubeconfig, name: &str) -> Result<(), Problem> {
    let named = kubeconfig.contexts.iter().find(|context| context.name == name);
    let Some(context) = named.and_then(|named| named.context.as_ref()) else { return Ok(()) };
    let clusters: Vec<_> = kubeconfig.clusters.iter().map(|cluster| cluster.name.as_str()).collect();
    let users: Vec<_> = kubeconfig.auth_infos.iter().map(|user| user.name.as_str()).collect();
    let user = context.user.as_deref().filter(|user| !user.is_empty());
    for (part, wanted, known) in [("cluster", Some(context.cluster.as_str()), clusters), ("user", user, users)] {
        if let Some(wanted) = wanted.filter(|wanted| !known.contains(wanted)) {
            let message = format!("the context {name} names the {part} {wanted}, which the file does not have");
            return Err(Problem { message, ..Problem::unknown(part, wanted, known) });
        }
    }
    Ok(())
}

fn read(file: &Path) -> Result<Kubeconfig> {
    Kubeconfig::read_from(file).map_err(|error| match error {
        KubeconfigError::ReadConfig(why, _) => anyhow!("cannot read the kubeconfig {}: {why}", file.display()),
        // The parser quotes the lines around the fault, and one of them may hold a token.
        KubeconfigError::Parse(why) => {
            let place = why.location().map_or(String::new(), |at| format!(":{}:{}", at.line(), at.column()));
            anyhow!("{}{place}: this is not a valid kubeconfig", file.display())
        }
        other => anyhow!("{}: {other}", file.display()),
    })
}
