//! The node image: Debian 12 and some of its packages, built on first use.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use bollard::models::{ContainerConfig, ContainerCreateBody, HostConfig};
use bollard::query_parameters::{CommitContainerOptions, CreateImageOptions};
use futures::TryStreamExt;
use hopcheck_core::base::ProviderName;
use hopcheck_core::base::text::sha256_of_text;
use tokio_util::io::ReaderStream;

use super::{CLUSTER_LABEL, Engine, RUN_LABEL};
use crate::fetch::{Egress, Missing, Store};
use crate::machine::{HOST, Invocation, Output, script};
use crate::provider::{Fetching, Lease};

const REPOSITORY: &str = "hopcheck-node";
/// This suite's containerd 1.6 is the last that speaks to kubelets from 1.20 on.
const SUITE: &str = "bookworm";
const DEFAULT_BASE: &str = "debian:bookworm-slim";
const PACKAGES: &str = "busybox-static ca-certificates conntrack containerd containernetworking-plugins curl dbus \
    dnsmasq-base ethtool iproute2 ipset iptables kmod procps python3 runc socat systemd systemd-sysv zstd";
/// The files of those packages that no node uses.
const LEFT_OUT: &str = "/usr/share/man/* /usr/share/doc/* /usr/share/locale/* /usr/share/info/* /usr/lib/*/gconv/* \
    /usr/bin/containerd-shim /usr/bin/containerd-shim-runc-v1 /usr/lib/cni/dhcp";
const MERGED_USR_HOOK: &str = "/usr/share/mmdebstrap/hooks/merged-usr";

impl Engine {
    /// Returns the node image's name, once it exists. With a `base` it is built on that, whatever the host has.
    pub async fn node_image(&self, base: Option<&str>, fetching: Fetching<'_>) -> Result<String> {
        let Fetching { store, egress, tell } = fetching;
        let tag = &sha256_of_text(format!("{SUITE} {PACKAGES} {}", base.unwrap_or_default()))[..12];
        let name = format!("{REPOSITORY}:{tag}");
        let _lock = store.cache.lock("node-image").await?;
        if self.image_id(&name).await?.is_some() {
            return Ok(name);
        }
        if store.offline {
            return Err(Missing {
                place: format!("the node image {name}"),
                origin: "`hopcheck pull` builds it".into(),
            }
            .into());
        }
        if base.is_none() && std::process::Command::new("mmdebstrap").arg("--version").output().is_ok() {
            tell("building the node image with mmdebstrap (first use only)");
            match self.bootstrap(tag, store, egress).await {
                Ok(()) => return Ok(name),
                Err(error) => tell(&format!("mmdebstrap did not work: {error:#}")),
            }
        }
        let base = base.unwrap_or(DEFAULT_BASE);
        tell(&format!("building the node image on {base} (first use only)"));
        let lease = Lease::take(&self.own_id, ProviderName::Docker)?;
        self.build_on(base, tag, egress).await.with_context(|| format!("cannot build the node image on {base}"))?;
        lease.release();
        Ok(name)
    }

    async fn bootstrap(&self, tag: &str, store: &Store, egress: &Egress) -> Result<()> {
        let archive = store.cache.draft("node-image")?;
        let mut arguments = vec![
            "--variant=essential".to_owned(),
            "--format=tar".to_owned(),
            format!("--architectures={}", self.arch),
            format!("--include=apt {PACKAGES}"),
        ];
        arguments.extend(LEFT_OUT.split_whitespace().map(|path| format!("--dpkgopt=path-exclude={path}")));
        // Without this hook, a package merges /usr, and brings all of Perl for that.
        arguments.extend(Path::new(MERGED_USR_HOOK).is_dir().then(|| format!("--hook-dir={MERGED_USR_HOOK}")));
        arguments.extend([SUITE, "-"].map(String::from));
        let mut mmdebstrap = tokio::process::Command::new("mmdebstrap");
        mmdebstrap.args(&arguments).envs(egress.variables(&[]));
        mmdebstrap.stdin(Stdio::null()).stdout(archive.reopen()?).stderr(Stdio::piped());
        let running = async { Ok(Output::from(mmdebstrap.spawn()?.wait_with_output().await?)) };
        let output = Invocation::new(HOST, "mmdebstrap", &arguments).output(running).await?;
        if output.code != 0 {
            bail!("{}", hopcheck_core::base::text::last_lines(&output.stderr, 8));
        }
        tracing::debug!("Docker: importing the image {REPOSITORY}:{tag}");
        let options = CreateImageOptions {
            from_src: Some("-".into()),
            repo: Some(REPOSITORY.into()),
            tag: Some(tag.into()),
            ..Default::default()
        };
        let content = ReaderStream::with_capacity(tokio::fs::File::open(archive.path()).await?, 1 << 19);
        self.docker
            .create_image(Some(options), Some(bollard::body_try_stream(content)), None)
            .try_collect::<Vec<_>>()
            .await?;
        Ok(())
    }

    async fn build_on(&self, base: &str, tag: &str, egress: &Egress) -> Result<()> {
        if self.image_id(base).await?.is_none() {
            self.pull(base).await?;
        }
        // The variables are given as arguments, since a container's environment would stay in the image.
        let variables = egress.variables(&[]).into_iter().chain([("CA", egress.ca.clone().unwrap_or_default())]);
        let variables = variables.map(|(name, value)| format!("{name}={value}"));
        let packages: Vec<_> = PACKAGES.split_whitespace().collect();
        let script = script!("install-packages.sh");
        let install = script.command_line(&packages);
        let body = ContainerCreateBody {
            image: Some(base.to_owned()),
            cmd: Some(["env".to_owned()].into_iter().chain(variables).chain(install).collect()),
            labels: Some([RUN_LABEL, CLUSTER_LABEL].map(|label| (label.to_owned(), self.own_id.clone())).into()),
            // It reaches Debian's mirror just as the host does, whatever VPN or local proxy that takes.
            host_config: Some(HostConfig { network_mode: Some("host".into()), ..Default::default() }),
            ..Default::default()
        };
        tracing::debug!("Docker: building the image {REPOSITORY}:{tag} on {base} with {}", script.name);
        let id = self.docker.create_container(None, body).await?.id;
        let built = async {
            self.docker.start_container(&id, None).await?;
            if self.docker.wait_container(&id, None).try_collect::<Vec<_>>().await.is_err() {
                bail!("apt says:\n{}", self.console(&id).await);
            }
            let options = CommitContainerOptions {
                container: Some(id.clone()),
                repo: Some(REPOSITORY.into()),
                tag: Some(tag.into()),
                ..Default::default()
            };
            self.docker
                .commit_container(options, ContainerConfig { cmd: Some(vec!["sh".into()]), ..Default::default() })
                .await?;
            Ok(())
        };
        let built = built.await;
        self.remove_container(&id).await?;
        built
    }
}
