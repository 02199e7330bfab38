//! Carries requests through a node's relay to whichever server answers. It opens no port on the host.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::{Request, Response, header};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::Body;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::provider::Node;

pub const PORT: u16 = 6443;
/// Every distro's serving certificate has this name.
const HOST: &str = "localhost";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The cluster's servers at this moment.
pub type Servers = Arc<dyn Fn() -> Vec<Node> + Send + Sync>;

#[derive(Clone)]
pub struct Transport {
    tls: Arc<ClientConfig>,
    servers: Servers,
    link: Arc<Mutex<Link>>,
}

/// All watches and requests share one HTTP/2 connection, and so one relay.
#[derive(Default)]
struct Link {
    open: Option<(Node, http2::SendRequest<Body>)>,
    last_failure: Option<(Instant, String)>,
}

impl Transport {
    pub fn new(tls: ClientConfig, servers: Servers) -> Self {
        Self { tls: Arc::new(tls), servers, link: Arc::default() }
    }

    pub fn pinned(&self, server: Node) -> Self {
        Self { tls: self.tls.clone(), servers: Arc::new(move || vec![server.clone()]), link: Arc::default() }
    }

    pub async fn choose_again(&self) {
        self.link.lock().await.open = None;
    }

    pub async fn send(self, mut request: Request<Body>) -> Result<Response<Incoming>> {
        let (server, mut sender) = self.connection().await?;
        if request.headers().contains_key(header::UPGRADE) {
            // WebSockets need HTTP/1.1 and a connection of their own.
            let (mut sender, connection) = http1::handshake(self.open(&server, b"http/1.1").await?).await?;
            tokio::spawn(connection.with_upgrades());
            request.headers_mut().insert(header::HOST, header::HeaderValue::from_static(HOST));
            return Ok(sender.send_request(request).await?);
        }
        *request.uri_mut() = format!("https://{HOST}{}", request.uri()).parse()?;
        let response = sender.send_request(request).await;
        // A server that is shutting down refuses new requests long before it closes the connection.
        if response.is_err() {
            self.link.lock().await.open.take_if(|(open, _)| open.name == server.name);
        }
        Ok(response?)
    }

    async fn connection(&self) -> Result<(Node, http2::SendRequest<Body>)> {
        let asked = Instant::now();
        let mut link = self.link.lock().await;
        if let Some(open) = link.open.as_ref().filter(|(_, sender)| !sender.is_closed()) {
            return Ok(open.clone());
        }
        // Those who queued behind a failed attempt share its answer.
        if let Some((_, why)) = link.last_failure.as_ref().filter(|(when, _)| *when >= asked) {
            return Err(anyhow!("{why}"));
        }
        match self.choose().await {
            Ok(open) => Ok(link.open.insert(open).clone()),
            Err(error) => {
                link.last_failure = Some((Instant::now(), format!("{error:#}")));
                Err(error)
            }
        }
    }

    /// The first server that is ready, or else the first that answers at all.
    async fn choose(&self) -> Result<(Node, http2::SendRequest<Body>)> {
        let servers = (self.servers)();
        let mut fallback = Err(anyhow!("the cluster has no server"));
        for server in &servers {
            let attempt = async {
                let mut sender = self.handshake(server).await?;
                let probe = Request::get(format!("https://{HOST}/readyz")).body(Body::empty())?;
                let is_ready = servers.len() == 1 || sender.send_request(probe).await?.status().is_success();
                Ok((sender, is_ready))
            };
            match timeout(CONNECT_TIMEOUT, attempt)
                .await
                .with_context(|| format!("{} is silent", server.name))
                .flatten()
            {
                Ok((sender, true)) => return Ok((server.clone(), sender)),
                attempt if fallback.is_err() => fallback = attempt.map(|(sender, _)| (server.clone(), sender)),
                _ => {}
            }
        }
        fallback
    }

    async fn handshake(&self, server: &Node) -> Result<http2::SendRequest<Body>> {
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(Duration::from_secs(5))
            .keep_alive_timeout(Duration::from_secs(15))
            .handshake(self.open(server, b"h2").await?)
            .await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    async fn open(
        &self,
        server: &Node,
        protocol: &[u8],
    ) -> Result<TokioIo<impl AsyncRead + AsyncWrite + Send + Unpin + use<>>> {
        let mut tls = ClientConfig::clone(&self.tls);
        tls.alpn_protocols = vec![protocol.to_vec()];
        let stream = server.connect(PORT).await?;
        Ok(TokioIo::new(tokio_rustls::TlsConnector::from(Arc::new(tls)).connect(HOST.try_into()?, stream).await?))
    }
}
