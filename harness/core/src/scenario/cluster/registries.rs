//! `cluster.registries`, which has the form of k3s's registries.yaml.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registries {
    /// The mirrors of each registry, by its host or `*` for all. An empty entry serves k3s's embedded mirror.
    #[serde(default)]
    pub mirrors: IndexMap<String, Option<Mirror>>,
    /// How to log in to each registry or mirror and how to trust it, by its host.
    #[serde(default)]
    pub configs: IndexMap<String, RegistryConfig>,
    /// The older place for what `configs` has under `auth`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub auths: IndexMap<String, Credentials>,
}

impl Registries {
    pub fn is_empty(&self) -> bool {
        self.mirrors.is_empty() && self.configs.is_empty() && self.auths.is_empty()
    }

    /// The credentials of each registry that has any.
    pub fn credentials(&self) -> impl Iterator<Item = (&String, &Credentials)> {
        let of_configs = self.configs.iter().filter_map(|(host, access)| Some((host, access.auth.as_ref()?)));
        let is_overruled = |host: &String| self.configs.get(host).is_some_and(|access| access.auth.is_some());
        of_configs.chain(self.auths.iter().filter(move |(host, _)| !is_overruled(host)))
    }

    /// The certificates and keys that every node must have.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        let all = self.configs.values().filter_map(|access| access.tls.as_ref());
        all.flat_map(|tls| [&tls.ca_file, &tls.cert_file, &tls.key_file]).flatten().filter(|path| !path.is_empty())
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    /// The URLs to pull from, in order.
    #[serde(default)]
    pub endpoint: Vec<String>,
    /// For k3s and RKE2: regular expressions for the names of images, and what the mirror calls those.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub rewrite: IndexMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryConfig {
    /// The credentials to log in with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Credentials>,
    /// The certificates to trust and to present.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<RegistryTls>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    /// The user to log in as.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// That user's password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// `USERNAME:PASSWORD` in base64, in place of those two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<String>,
    /// A token that the registry exchanges for access.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_token: Option<String>,
}

impl Credentials {
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        let login = self.auth.as_ref().and_then(|auth| String::from_utf8(BASE64_STANDARD.decode(auth).ok()?).ok());
        let password_in_auth = login.and_then(|login| Some(login.split_once(':')?.1.to_owned()));
        [self.password.clone(), self.auth.clone(), self.identity_token.clone(), password_in_auth].into_iter().flatten()
    }
}

/// The files are paths on the nodes, where `prepare` can put them. `--ca` trusts a private CA without that.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RegistryTls {
    /// The path on the nodes of the authority's certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<String>,
    /// The path on the nodes of a client certificate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cert_file: Option<String>,
    /// The path on the nodes of that certificate's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_file: Option<String>,
    /// Whether any certificate of the registry is accepted.
    #[serde(default)]
    pub insecure_skip_verify: bool,
}
