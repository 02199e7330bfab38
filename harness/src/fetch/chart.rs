//! Helm and its charts as files on the host, so that nodes need no network and `--offline` can list them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hopcheck_core::base::text::{file_name, sha256_of_text, some_of};
use hopcheck_core::base::version::is_same_chart_version;
use hopcheck_core::scenario::Cell;
use hopcheck_core::scenario::step::{Helm, RANCHER_CHANNELS, Rancher};
use hopcheck_core::values::is_url;
use hopcheck_core::yaml::{Node, Source, Span};
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::secrets::RegistryAuth;

use super::{Arch, Artifact, Checksum, CondaPackage, Egress, Form, Missing, Store};

const HELM_VERSION: &str = "3.19.0";
/// The last cert-manager that sets no seccomp profile, which RKE2's PodSecurityPolicies refuse.
const CERT_MANAGER_UNDER_PSP: &str = "v1.9.2";
const CERT_MANAGER: &str = "v1.14.7";
const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

pub fn helm_program(arch: Arch) -> Artifact {
    let url = format!("https://get.helm.sh/helm-v{HELM_VERSION}-linux-{arch}.tar.gz");
    let form = Form::at(url.clone(), Checksum::ListedAt(format!("{url}.sha256sum")));
    let conda = CondaPackage { name: "kubernetes-helm", version: HELM_VERSION.into(), programs: &["helm"] };
    Artifact {
        member: Some("helm".into()),
        conda: Some(conda),
        ..Artifact::single(format!("helm/v{HELM_VERSION}"), form)
    }
}

#[derive(Clone, Debug)]
pub struct Chart {
    name: String,
    repo: Option<String>,
    version: String,
    /// Where its folder or its repository was typed.
    span: Span,
}

impl Chart {
    pub fn of_helm(step: &Helm) -> Option<Self> {
        let repo = step.repo.as_ref().map(|repo| repo.value.clone());
        Some(Self {
            name: step.chart.as_ref()?.value.clone(),
            repo,
            version: step.version.clone().unwrap_or_default(),
            span: step.repo.as_ref().or(step.chart.as_ref())?.span,
        })
    }

    pub fn of_rancher(step: &Rancher) -> Self {
        let repo = match step.repo.as_ref().map_or("latest", |repo| repo.as_str()) {
            channel if RANCHER_CHANNELS.contains(&channel) => {
                format!("https://releases.rancher.com/server-charts/{channel}")
            }
            repo => repo.to_owned(),
        };
        Self {
            name: "rancher".into(),
            repo: Some(repo),
            version: step.version.clone(),
            span: step.repo.as_ref().map(|repo| repo.span).unwrap_or_default(),
        }
    }

    /// The chart of cert-manager, if the step wants it. `uses_psp` is about the version that the cluster starts with.
    pub fn of_cert_manager(step: &Rancher, uses_psp: bool) -> Option<Self> {
        let chosen = step.cert_manager.as_ref();
        let version =
            chosen.map_or(if uses_psp { CERT_MANAGER_UNDER_PSP } else { CERT_MANAGER }, |chosen| &chosen.version);
        let repo =
            chosen.and_then(|chosen| chosen.repo.as_ref()).map_or("https://charts.jetstack.io", |repo| repo.as_str());
        (!version.eq_ignore_ascii_case("false")).then(|| Self {
            name: "cert-manager".into(),
            repo: Some(repo.into()),
            version: version.into(),
            span: chosen.and_then(|chosen| Some(chosen.repo.as_ref()?.span)).unwrap_or_default(),
        })
    }

    /// Returns the path of the chart's folder or archive, once the host has it.
    pub async fn fetch(&self, cell: &Cell, store: &Store, egress: &Egress) -> Result<PathBuf> {
        let origin = match &self.repo {
            Some(folder) if !is_url(folder) => {
                let folder = cell.beside(folder, self.span);
                return Ok(folder.join(self.listed_in(&folder.join("index.yaml"))?.0));
            }
            Some(url) => url.trim_end_matches('/'),
            None if self.name.starts_with("oci://") => &self.name,
            None if is_url(&self.name) => return store.fetch(&Artifact::web(&self.name)).await,
            None => return Ok(cell.beside(&self.name, self.span)),
        };
        let archive = file_name(&format!(
            "{}-{}.tgz",
            self.name.rsplit('/').next().unwrap_or_default(),
            self.version.trim_start_matches('v')
        ));
        // An artifact folder holds charts by name. The cache also keeps each repository's apart.
        if let Some(given) = store.in_folder(&format!("charts/{archive}")) {
            return Ok(given);
        }
        let folder = format!("charts/{}", &sha256_of_text(origin)[..16]);
        let stored =
            |url: String, checksum| Artifact::single(folder.clone(), Form { name: archive.clone(), url, checksum });
        let known = stored(origin.to_owned(), Checksum::None);
        if store.holds(&known).await? {
            return store.fetch(&known).await;
        }
        if store.offline {
            return Err(Missing { place: format!("charts/{archive}"), origin: origin.to_owned() }.into());
        }
        let (url, digest) = if self.repo.is_none() {
            (origin.to_owned(), None)
        } else {
            let index = format!("{origin}/index.yaml");
            let (url, digest) = self
                .listed_in(&store.fetch(&Artifact::web(&index)).await?)
                .with_context(|| format!("in the repository {origin}"))?;
            (reqwest::Url::parse(&index)?.join(&url)?.into(), digest)
        };
        // An index may point into a registry, as Bitnami's does.
        let Some(in_registry) = url.strip_prefix("oci://") else {
            return store.fetch(&stored(url, digest.map_or(Checksum::None, Checksum::Known))).await;
        };
        let content =
            self.pull(in_registry, egress).await.with_context(|| format!("cannot pull {url} {}", self.version))?;
        let _lock = store.cache.lock(&folder).await?;
        Ok(store.remember(&folder, store.cache.store(&folder, &archive, content.as_slice())?))
    }

    /// Finds the chart's URL and checksum in a repository's index.
    fn listed_in(&self, index: &Path) -> Result<(String, Option<String>)> {
        let text = std::fs::read_to_string(index).with_context(|| format!("cannot read {}", index.display()))?;
        let documents = Source::new(index, &text).documents()?;
        let entries = documents.first().and_then(|index| index.get("entries")?.get(&self.name));
        let versions = entries.with_context(|| format!("there is no chart called {}", self.name))?.items();
        let field =
            |entry: &Node, key| entry.get(key).and_then(|value| value.items().first()?.text()).map(str::to_owned);
        let Some(entry) = versions.iter().find(|entry| {
            field(entry, "version").is_some_and(|version| is_same_chart_version(&version, &self.version))
        }) else {
            bail!(
                "{} has no version {}; it has {}",
                self.name,
                self.version,
                some_of(versions.iter().filter_map(|entry| field(entry, "version")), ", ")
            );
        };
        Ok((field(entry, "urls").context("its index gives the chart no URL")?, field(entry, "digest")))
    }

    async fn pull(&self, name: &str, egress: &Egress) -> Result<Vec<u8>> {
        let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let tagged = if has_tag { name.to_owned() } else { format!("{name}:{}", self.version) };
        // A tag cannot hold a `+`.
        let reference: oci_client::Reference = tagged.replace('+', "_").parse()?;
        let host = reference.registry();
        tracing::debug!("pulling the chart {reference}");
        let is_loopback = host.starts_with("localhost:") || host.starts_with("127.0.0.1:");
        let client = oci_client::Client::try_from(ClientConfig {
            protocol: if is_loopback { ClientProtocol::Http } else { ClientProtocol::Https },
            https_proxy: egress.proxy.clone(),
            no_proxy: Some(egress.no_proxy.clone()),
            extra_root_certificates: egress
                .ca
                .iter()
                .map(|pem| Certificate { encoding: CertificateEncoding::Pem, data: pem.clone().into_bytes() })
                .collect(),
            ..Default::default()
        })?;
        let (manifest, _) = client.pull_image_manifest(&reference, &RegistryAuth::Anonymous).await?;
        let layer =
            manifest.layers.iter().find(|layer| layer.media_type == CHART_LAYER).context("it is not a Helm chart")?;
        let mut content = Vec::new();
        client.pull_blob(&reference, layer, &mut content).await?;
        Ok(content)
    }
}
