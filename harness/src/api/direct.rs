//! Carries requests straight to the address of an external cluster, with kube's own authentication.
//!
//! A watch may outlast its credential. So when that is refused, or the file has changed and the address does not answer,
//! the kubeconfig is read again and its plugin is run again.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow, ensure};
use hopcheck_core::history::Redactor;
use http::{HeaderValue, Request, Response, StatusCode, header};
use kube::client::{AuthError, Body, ConfigExt};
use parking_lot::Mutex;
use tokio::sync::watch;
use tower::{BoxError, Layer};

use super::{ApiError, KubeContext};

/// A plugin may be slow, or ask a person, so it is not run more often than this.
const RENEWAL_PAUSE: Duration = Duration::from_secs(3);

pub struct Direct {
    context: KubeContext,
    pub address: String,
    redactor: Arc<Redactor>,
    client: Mutex<kube::Client>,
    /// When the kubeconfig was last read, and when it had been changed before that.
    loaded: Mutex<(Instant, Option<SystemTime>)>,
    /// Each signal ends the watches that are open.
    pub departures: watch::Sender<()>,
}

impl Direct {
    pub async fn new(context: KubeContext, redactor: Arc<Redactor>) -> Result<Self> {
        let loaded = (Instant::now(), changed_at(&context));
        let config = context.load(&redactor).await?;
        let address = address_of(&config);
        let client = client(config, redactor.clone()).await?;
        let departures = watch::Sender::new(());
        Ok(Self { context, address, redactor, client: client.into(), loaded: loaded.into(), departures })
    }

    pub async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let client = self.client.lock().clone();
        let error = match client.send(request).await {
            Ok(response) if response.status() != StatusCode::UNAUTHORIZED => return Ok(response),
            Ok(_) => ApiError::Unauthenticated("the API refuses it".into()),
            Err(kube::Error::Service(cause)) => match cause.downcast_ref::<AuthError>() {
                Some(error) => ApiError::Unauthenticated(without_output(error)),
                None => ApiError::Unreachable(deepest(&*cause)),
            },
            Err(error) => ApiError::Unreachable(deepest(&error)),
        };
        self.renew_if_due(matches!(error, ApiError::Unauthenticated(_)));
        Err(error)
    }

    /// The renewal is a task of its own, since the request that began it may be given up on.
    fn renew_if_due(self: Arc<Self>, is_refused: bool) {
        let changed_at = changed_at(&self.context);
        let mut loaded = self.loaded.lock();
        if Instant::now() < loaded.0 + RENEWAL_PAUSE || (!is_refused && changed_at == loaded.1) {
            return;
        }
        // No other renewal begins while this one waits for a plugin.
        *loaded = (Instant::now() + Duration::from_secs(600), changed_at);
        drop(loaded);
        tokio::spawn(async move {
            if let Err(error) = self.renew().await {
                tracing::debug!("the credential is not renewed: {error:#}");
            }
            self.loaded.lock().0 = Instant::now();
        });
    }

    async fn renew(&self) -> Result<()> {
        let config = self.context.load(&self.redactor).await?;
        ensure!(address_of(&config) == self.address, "the context now leads to another address");
        let client = client(config, self.redactor.clone()).await?;
        *self.client.lock() = client;
        Ok(())
    }
}

fn changed_at(context: &KubeContext) -> Option<SystemTime> {
    context.file.metadata().and_then(|file| file.modified()).ok()
}

fn address_of(config: &kube::Config) -> String {
    config.cluster_url.to_string().trim_end_matches('/').to_owned()
}

/// Makes a client off the runtime's threads, since that runs the exec plugin.
async fn client(config: kube::Config, redactor: Arc<Redactor>) -> Result<kube::Client> {
    tokio::task::spawn_blocking(move || build(config, redactor)).await?.map_err(|error| match error {
        kube::Error::Auth(error) => anyhow!("there is no credential: {}", without_output(&error)),
        other => other.into(),
    })
}

/// kube's layer for tokens goes around its clients and not inside them. So each token passes the redactor, and the
/// client whose connections are used only once needs no run of the plugin for itself.
fn build(mut config: kube::Config, redactor: Arc<Redactor>) -> kube::Result<kube::Client> {
    let tokens = config.auth_layer()?;
    if tokens.is_some() {
        let user = &mut config.auth_info;
        (user.exec, user.auth_provider, user.token, user.token_file, user.password) = (None, None, None, None, None);
    }
    let (pooled, single_use) = (kube::Client::try_from(config.clone())?, kube::Client::try_from(config)?);
    let learnt: Arc<Mutex<Option<HeaderValue>>> = Arc::default();
    let forward = tower::service_fn(move |request: Request<Body>| {
        if let Some(credential) = request.headers().get(header::AUTHORIZATION)
            && learnt.lock().replace(credential.clone()).as_ref() != Some(credential)
        {
            redactor.learn(credential.to_str().unwrap_or_default().rsplit(' ').next().unwrap_or_default());
        }
        let is_single_use = request.headers().get(header::CONNECTION).is_some_and(|value| value == "close");
        let client = if is_single_use { single_use.clone() } else { pooled.clone() };
        async move { client.send(request).await.map_err(BoxError::from) }
    });
    Ok(match tokens {
        Some(tokens) => kube::Client::new(tokens.layer(forward), "default"),
        None => kube::Client::new(forward, "default"),
    })
}

/// kube's own words quote what a plugin has printed, which may be the credential.
fn without_output(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => format!("the plugin {cmd} ended with {}", out.status),
        AuthError::AuthExecParse(_) => "the plugin printed no ExecCredential".into(),
        AuthError::AuthExecStart(why) => format!("the kubeconfig's exec plugin cannot be run: {why}"),
        other => other.to_string(),
    }
}

/// The outer errors say only that a request failed.
fn deepest(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
