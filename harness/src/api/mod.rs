//! The Kubernetes API, as plain JSON: typed round trips drop the fields of other versions.

mod apply;
mod direct;
mod discovery;
mod exec;
mod kubeconfig;
mod transport;
mod versions;

pub use discovery::Resource;
pub use kubeconfig::KubeContext;
pub use transport::{PORT, Servers};

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::Either;
use futures::{AsyncBufReadExt, Stream, StreamExt};
use hopcheck_core::base::text::{clipped, escaped};
use hopcheck_core::history::{Connections, Redactor, Stop};
use hopcheck_core::scenario::step::Cascade;
use http::Method;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::WatchEvent;
use serde_json::Value;

use crate::machine::Node;
use direct::Direct;
use transport::Transport;

pub const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON: &str = "application/json";
/// How many objects one request lists.
pub const PAGE: usize = 400;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String },
    #[error("the API does not answer: {0}")]
    Unreachable(String),
    /// Only an external cluster gives this. The credential is renewed meanwhile, if it can be.
    #[error("the credential does not work: {0}")]
    Unauthenticated(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::Unreachable(_) | Self::Unauthenticated(_) => None,
        }
    }

    /// The API is away or on its way back, and has not judged the request.
    fn is_outage(&self) -> bool {
        let Self::Refused { code, message } = self else { return true };
        let of_storage =
            || ["etcdserver:", "rpc error:", "storage is (re)initializing"].iter().any(|sign| message.contains(sign));
        let of_shutdown =
            || ["shutting down", "not ready", "try again later"].iter().any(|sign| message.contains(sign));
        let is_of_server = matches!(code, 429 | 500 | 503 | 504) && !message.contains("webhook");
        // Only a proxy before the servers says 502.
        *code == 502 || (is_of_server && (of_storage() || of_shutdown()))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused { code: status.code, message: status.message },
            kube::Error::Service(cause) => {
                cause.downcast().map_or_else(|cause| Self::Unreachable(format!("{cause:#}")), |own| *own)
            }
            other => Self::Unreachable(other.to_string()),
        }
    }
}

pub type Reply<T = Value> = Result<T, ApiError>;

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    way: Way,
}

#[derive(Clone)]
enum Way {
    /// Through the servers that hopcheck made.
    Relayed(Transport),
    /// To the address in a kubeconfig.
    Direct(Arc<Direct>),
}

impl Api {
    pub async fn new(kubeconfig: &str, servers: Servers) -> Result<Self> {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig).context("the cluster's kubeconfig is not valid")?;
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        Ok(Self::over(Transport::new(kube::client::ConfigExt::rustls_client_config(&config)?, servers)))
    }

    fn over(transport: Transport) -> Self {
        let service = transport.clone();
        let client = kube::Client::new(tower::service_fn(move |request| service.clone().send(request)), "default");
        Self { client, way: Way::Relayed(transport) }
    }

    /// Returns the API of an external cluster, and its address. It runs the exec plugin, and sends no request.
    pub async fn external(context: KubeContext, redactor: Arc<Redactor>) -> Result<(Self, String)> {
        let direct = Arc::new(Direct::new(context, redactor).await?);
        let (service, address) = (direct.clone(), direct.address.clone());
        let client = kube::Client::new(tower::service_fn(move |request| service.clone().send(request)), "default");
        Ok((Self { client, way: Way::Direct(direct) }, address))
    }

    /// The same API, as this one server serves it. An external cluster has only its one address.
    pub fn of_server(&self, server: Node) -> Self {
        match &self.way {
            Way::Relayed(transport) => Self::over(transport.pinned(server)),
            Way::Direct(_) => self.clone(),
        }
    }

    /// One attempt.
    async fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Reply {
        let body = if body.is_null() { Vec::new() } else { hopcheck_core::yaml::to_json(body).into_bytes() };
        let began = std::time::Instant::now();
        let reply = self.client.request_text(request(method.clone(), path, content_type, body)?).await;
        let reply = reply.map_err(ApiError::from);
        let outcome = reply.as_ref().map_or_else(|error| clipped(&error.to_string(), 300), |_| "ok".into());
        let seconds = began.elapsed().as_secs_f64();
        // Reads are many, and change nothing.
        if method == Method::GET {
            tracing::trace!("API: GET {path} in {seconds:.3}s: {outcome}");
        } else {
            tracing::debug!("API: {method} {path} in {seconds:.3}s: {outcome}");
        }
        let text = reply?;
        Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// Asks whether `user` could create this object, and creates nothing.
    pub async fn dry_run(&self, path: &str, object: &Value, user: Option<&'static str>) -> Reply<()> {
        let mut request = request(Method::POST, &format!("{path}?dryRun=All"), JSON, object.to_string().into_bytes())?;
        if let Some(user) = user {
            request.headers_mut().insert("Impersonate-User", http::HeaderValue::from_static(user));
        }
        Ok(self.client.request_text(request).await.map(drop)?)
    }

    /// Later requests go to whichever server is ready then.
    pub async fn choose_server_again(&self) {
        match &self.way {
            Way::Relayed(transport) => transport.choose_again().await,
            Way::Direct(direct) => direct.departures.send_replace(()),
        }
    }

    /// One request of a probe. Only an external cluster is probed from here.
    pub async fn knock(&self, path: &str, connections: Connections) -> Reply<()> {
        let mut request = request(Method::GET, path, JSON, Vec::new())?;
        if connections == Connections::New {
            request.headers_mut().insert(http::header::CONNECTION, http::HeaderValue::from_static("close"));
        }
        Ok(self.client.request_text(request).await.map(drop)?)
    }

    /// The lines of a log, as they come. One attempt, which ends with an error if requests go to another server.
    pub async fn lines(&self, path: &str) -> Reply<impl Stream<Item = Reply<String>> + use<>> {
        let departure = Box::pin(self.departure().await?);
        let body = Box::pin(self.client.request_stream(request(Method::GET, path, JSON, Vec::new())?).await?);
        Ok(futures::stream::try_unfold((body, departure), async |(mut body, mut departure)| {
            let mut line = Vec::new();
            let length = tokio::select! {
                read = body.read_until(b'\n', &mut line) => read.map_err(|error| ApiError::Unreachable(error.to_string()))?,
                () = &mut departure => return Err(ApiError::Unreachable("it is silent".into())),
            };
            let text = String::from_utf8_lossy(&line).trim_end_matches('\n').to_owned();
            Ok((length > 0).then_some((text, (body, departure))))
        }))
    }

    /// Returns what ends once requests go to another server than they do now.
    async fn departure(&self) -> Reply<impl Future<Output = ()> + use<>> {
        Ok(match &self.way {
            Way::Relayed(transport) => {
                Either::Left(transport.departure().await.map_err(|error| ApiError::Unreachable(format!("{error:#}")))?)
            }
            Way::Direct(direct) => {
                let mut departures = direct.departures.subscribe();
                Either::Right(async move { drop(departures.changed().await) })
            }
        })
    }

    pub async fn try_post(&self, path: &str, body: &Value) -> Reply {
        self.send(Method::POST, path, JSON, body).await
    }

    /// Everything of a collection that has these labels goes at once.
    pub async fn try_delete_all(&self, path: &str, labels: &str) -> Reply {
        self.send(
            Method::DELETE,
            &format!("{path}?gracePeriodSeconds=0&labelSelector={}", escaped(labels)),
            JSON,
            &Value::Null,
        )
        .await
    }

    pub async fn try_get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, JSON, &Value::Null).await
    }

    /// One list of a kind in all namespaces, in parts small enough to hold. One attempt.
    pub fn pages(&self, resource: &Resource) -> impl Stream<Item = Reply> {
        futures::stream::try_unfold(Some(String::new()), async |token| {
            let Some(token) = token else { return Ok(None) };
            let page =
                self.try_get(&format!("{}?limit={PAGE}&continue={}", resource.path(None), escaped(&token))).await?;
            let next = page["metadata"]["continue"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
            Ok(Some((page, next)))
        })
    }

    /// Waits out an outage, since upgrades cause them. The caller's deadline ends the wait.
    async fn send_patiently(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Reply {
        loop {
            match self.send(method.clone(), path, content_type, body).await {
                Err(error) if error.is_outage() => {
                    if let (Some(_), Way::Relayed(transport)) = (error.code(), &self.way) {
                        transport.choose_again().await;
                    }
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                reply => return reply,
            }
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send_patiently(Method::GET, path, JSON, &Value::Null).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        self.send_patiently(Method::POST, path, JSON, body).await
    }

    pub async fn patch(&self, path: &str, content_type: &str, body: &Value) -> Reply {
        self.send_patiently(Method::PATCH, path, content_type, body).await
    }

    /// Dependants go too, as with kubectl.
    pub async fn delete(&self, path: &str) -> Reply {
        self.delete_with(path, Cascade::Background).await
    }

    pub async fn delete_with(&self, path: &str, cascade: Cascade) -> Reply {
        let policy = match cascade {
            Cascade::Background => "Background",
            Cascade::Foreground => "Foreground",
            Cascade::Orphan => "Orphan",
        };
        self.send_patiently(Method::DELETE, &format!("{path}?propagationPolicy={policy}"), JSON, &Value::Null).await
    }

    /// It ends when requests go to another server. One that has lost its etcd keeps its watches open, and says nothing.
    pub async fn watch(
        &self,
        resource: &Resource,
        from: u64,
    ) -> Reply<impl Stream<Item = kube::Result<WatchEvent<Value>>> + use<>> {
        let path = format!("{}?watch=true&allowWatchBookmarks=true&resourceVersion={from}", resource.path(None));
        let departure = self.departure().await?;
        Ok(self.client.request_events(request(Method::GET, &path, JSON, Vec::new())?).await?.take_until(departure))
    }
}

fn request(method: Method, path: &str, content_type: &str, body: Vec<u8>) -> Reply<http::Request<Vec<u8>>> {
    let request = http::Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, content_type);
    request.body(body).map_err(|error| ApiError::Refused { code: 400, message: format!("{path}: {error}") })
}

/// What the API refuses is a finding about the cluster.
impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::failed(error.to_string())
    }
}
