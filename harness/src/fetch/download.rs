//! HTTP downloads, with retries for what may pass and a clear error for what will not.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use reqwest::{Certificate, Client, NoProxy, Proxy, Response, StatusCode, header, redirect};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::Egress;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// `FROM=TO`: URLs that start with `from` are fetched from `to` instead.
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub from: String,
    pub to: String,
}

impl FromStr for Rewrite {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (from, to) = text.split_once('=').ok_or("write FROM=TO, each the start of a URL")?;
        Ok(Self { from: from.to_owned(), to: to.to_owned() })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

pub fn is_not_found(error: &anyhow::Error) -> bool {
    error.is::<NotFound>()
}

/// Why an attempt failed. Only a transient failure is tried again.
enum Setback {
    Transient { why: anyhow::Error, pause: Option<Duration> },
    Permanent(anyhow::Error),
}

impl From<reqwest::Error> for Setback {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() || error.is_redirect() {
            return Self::Permanent(error.into());
        }
        Self::Transient { why: error.without_url().into(), pause: None }
    }
}

impl From<std::io::Error> for Setback {
    fn from(error: std::io::Error) -> Self {
        Self::Permanent(anyhow!(error).context("cannot write to the cache"))
    }
}

pub struct Downloader {
    proxy: Option<Proxy>,
    authorities: Vec<Certificate>,
    rewrites: Vec<Rewrite>,
    bars: MultiProgress,
}

impl Downloader {
    pub fn new(egress: &Egress, rewrites: Vec<Rewrite>, bars: MultiProgress) -> Result<Self> {
        crate::pki::choose_tls_provider();
        let proxy = egress.proxy.as_ref().map(Proxy::all).transpose().context("--proxy is not a URL")?;
        let authorities = egress.ca.as_ref().map(|pem| Certificate::from_pem_bundle(pem.as_bytes()));
        Ok(Self {
            proxy: proxy.map(|proxy| proxy.no_proxy(NoProxy::from_string(&egress.no_proxy))),
            authorities: authorities.transpose().context("--ca is not a PEM file")?.unwrap_or_default(),
            rewrites,
            bars,
        })
    }

    /// A client is made only for a download, since that fails on a system without certificate authorities.
    fn client(&self, redirects: redirect::Policy) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("hopcheck/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(120))
            .redirect(redirects)
            .tls_certs_merge(self.authorities.clone());
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        builder.build().context("downloads need certificate authorities; install ca-certificates, or give --ca")
    }

    /// Returns the URL as `--rewrite-url` changes it.
    pub fn rewritten(&self, url: &str) -> String {
        let rewritten =
            self.rewrites.iter().find_map(|rule| Some(format!("{}{}", rule.to, url.strip_prefix(&rule.from)?)));
        rewritten.unwrap_or_else(|| url.to_owned())
    }

    pub async fn text(&self, url: &str) -> Result<String> {
        let url = &self.rewritten(url);
        let client = &self.client(redirect::Policy::default())?;
        retrying(url, || async move { Ok(get(client, url).await?.text().await?) }).await
    }

    /// Returns where a URL redirects to, without going there.
    pub async fn redirect_target(&self, url: &str) -> Result<String> {
        let url = &self.rewritten(url);
        let client = self.client(redirect::Policy::none())?;
        let response = retrying(url, || get(&client, url)).await?;
        let target = response.headers().get(header::LOCATION).with_context(|| format!("{url} does not redirect"))?;
        Ok(response.url().join(target.to_str()?)?.into())
    }

    /// Downloads a file, and returns its SHA-256.
    pub async fn to_file(&self, url: &str, path: &Path, expected: Option<&str>) -> Result<String> {
        let url = &self.rewritten(url);
        let client = &self.client(redirect::Policy::default())?;
        retrying(url, || async move {
            let mut response = get(client, url).await?;
            if self.bars.is_hidden() {
                eprintln!("  ...          downloading {}", super::last_segment(url));
            }
            let bar = self.bar(super::last_segment(url), response.content_length());
            let mut file = tokio::fs::File::create(path).await?;
            let mut hasher = Sha256::new();
            while let Some(chunk) = response.chunk().await? {
                hasher.update(&chunk);
                file.write_all(&chunk).await?;
                bar.inc(chunk.len() as u64);
            }
            file.flush().await?;
            let actual = hopcheck_core::base::text::hex(hasher);
            match expected {
                Some(expected) if expected != actual => Err(Setback::Transient {
                    why: anyhow!("its checksum is {actual}, not the published {expected}"),
                    pause: None,
                }),
                _ => Ok(actual),
            }
        })
        .await
    }

    fn bar(&self, name: &str, length: Option<u64>) -> ProgressBar {
        let style =
            ProgressStyle::with_template("  {msg:44!} {bar:24} {bytes}/{total_bytes}").expect("a valid template");
        let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
        self.bars.add(bar.with_style(style).with_message(name.to_owned()))
    }
}

async fn get(client: &Client, url: &str) -> Result<Response, Setback> {
    let response = client.get(url).send().await?;
    let status = response.status();
    let why = || anyhow!("the server answered {status}");
    if status == StatusCode::NOT_FOUND {
        Err(Setback::Permanent(NotFound(format!("the server answered {status}; check the version or name")).into()))
    } else if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
        let seconds = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Setback::Transient { why: why(), pause: seconds.map(Duration::from_secs) })
    } else if status.is_client_error() {
        Err(Setback::Permanent(why()))
    } else {
        Ok(response)
    }
}

async fn retrying<T, F: Future<Output = Result<T, Setback>>>(url: &str, attempt: impl Fn() -> F) -> Result<T> {
    let mut made = 0;
    loop {
        made += 1;
        tracing::debug!("downloading {}, attempt {made}", without_credentials(url));
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(Setback::Permanent(why)) => return Err(why.context(format!("cannot download {url}"))),
            Err(Setback::Transient { why, .. }) if made == ATTEMPTS => {
                return Err(why.context(format!("cannot download {url} in {ATTEMPTS} attempts")));
            }
            Err(Setback::Transient { pause, .. }) => {
                tokio::time::sleep(pause.unwrap_or(FIRST_PAUSE * 3u32.pow(made - 1)).min(LONGEST_PAUSE)).await;
            }
        }
    }
}

/// Returns a URL without the parts that may hold a password or a token.
fn without_credentials(url: &str) -> String {
    let Ok(url) = reqwest::Url::parse(url) else { return "a URL that is not valid".into() };
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_url_holds_no_credentials() {
        let url = "https://me:hunter2@example.test:8443/k3s?signature=abc#part";
        assert_eq!(without_credentials(url), "https://example.test:8443/k3s");
    }
}
