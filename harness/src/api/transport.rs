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
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

use crate::machine::Node;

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
    choice: Choice,
}

/// The name of the server that was chosen last.
#[derive(Clone, Default)]
struct Choice(watch::Sender<String>);

impl Choice {
    fn set(&self, server: &str) {
        self.0.send_replace(server.to_owned());
    }

    fn until_other_than(&self, server: String) -> impl Future<Output = ()> + use<> {
        let mut chosen = self.0.subscribe();
        async move { drop(chosen.wait_for(|chosen| *chosen != server).await) }
    }
}

#[derive(Default)]
struct Link {
    open: Option<Route>,
    last_failure: Option<(Instant, String)>,
}

/// The way to one server. Each connection costs a relay on the node, so as few as possible are made.
#[derive(Clone)]
struct Route {
    server: Node,
    tls: Arc<ClientConfig>,
    /// Carries all watches and requests, where the server speaks HTTP/2. Old k3s does not.
    shared: Option<http2::SendRequest<Body>>,
    pool: Arc<Mutex<Vec<http1::SendRequest<Body>>>>,
}

enum Connection {
    Shared(http2::SendRequest<Body>),
    Single(http1::SendRequest<Body>),
}

impl Transport {
    pub fn new(tls: ClientConfig, servers: Servers) -> Self {
        Self { tls: Arc::new(tls), servers, link: Arc::default(), choice: Choice::default() }
    }

    pub fn pinned(&self, server: Node) -> Self {
        let servers = Arc::new(move || vec![server.clone()]);
        Self { tls: self.tls.clone(), servers, link: Arc::default(), choice: Choice::default() }
    }

    pub async fn choose_again(&self) {
        self.link.lock().await.open = None;
    }

    /// Returns what ends once requests go to another server than they do now.
    pub async fn departure(&self) -> Result<impl Future<Output = ()> + use<>> {
        Ok(self.choice.until_other_than(self.route().await?.server.name.clone()))
    }

    pub async fn send(self, request: Request<Body>) -> Result<Response<Incoming>> {
        let route = self.route().await?;
        let response = route.send(request).await;
        // A server that is shutting down refuses new requests long before it closes its connections.
        if response.is_err() {
            self.link.lock().await.open.take_if(|open| Arc::ptr_eq(&open.pool, &route.pool));
        }
        response
    }

    async fn route(&self) -> Result<Route> {
        let asked = Instant::now();
        let mut link = self.link.lock().await;
        if let Some(open) =
            link.open.as_ref().filter(|open| !open.shared.as_ref().is_some_and(|shared| shared.is_closed()))
        {
            return Ok(open.clone());
        }
        // Those who queued behind a failed attempt share its answer.
        if let Some((_, why)) = link.last_failure.as_ref().filter(|(when, _)| *when >= asked) {
            return Err(anyhow!("{why}"));
        }
        match self.choose().await {
            Ok(open) => {
                self.choice.set(&open.server.name);
                Ok(link.open.insert(open).clone())
            }
            Err(error) => {
                link.last_failure = Some((Instant::now(), format!("{error:#}")));
                Err(error)
            }
        }
    }

    /// The first server that is ready, or else the first that answers at all.
    async fn choose(&self) -> Result<Route> {
        let servers = (self.servers)();
        let mut fallback = Err(anyhow!("the cluster has no server"));
        for server in &servers {
            let attempt = async {
                let route = Route::open(server.clone(), self.tls.clone()).await?;
                let probe = Request::get("/readyz").body(Body::empty())?;
                let is_ready = servers.len() == 1 || route.send(probe).await?.status().is_success();
                Ok((route, is_ready))
            };
            match timeout(server.time_scale.of(CONNECT_TIMEOUT), attempt)
                .await
                .with_context(|| format!("{} is silent", server.name))
                .flatten()
            {
                Ok((route, true)) => return Ok(route),
                attempt if fallback.is_err() => fallback = attempt.map(|(route, _)| route),
                _ => {}
            }
        }
        fallback
    }
}

impl Route {
    async fn open(server: Node, tls: Arc<ClientConfig>) -> Result<Self> {
        let mut route = Self { server, tls, shared: None, pool: Arc::default() };
        match route.connect(&["h2", "http/1.1"]).await? {
            Connection::Shared(sender) => route.shared = Some(sender),
            Connection::Single(sender) => route.pool.lock().await.push(sender),
        }
        Ok(route)
    }

    async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>> {
        // WebSockets need HTTP/1.1.
        if let Some(shared) = self.shared.as_ref().filter(|_| !request.headers().contains_key(header::UPGRADE)) {
            *request.uri_mut() = format!("https://{HOST}{}", request.uri()).parse()?;
            return Ok(shared.clone().send_request(request).await?);
        }
        let idle = {
            let mut pool = self.pool.lock().await;
            pool.retain(|sender| !sender.is_closed());
            pool.iter().position(http1::SendRequest::is_ready).map(|index| Connection::Single(pool.swap_remove(index)))
        };
        let connection = match idle {
            Some(idle) => idle,
            None => timeout(self.server.time_scale.of(CONNECT_TIMEOUT), self.connect(&["http/1.1"])).await??,
        };
        let Connection::Single(mut sender) = connection else { unreachable!("HTTP/2 was not offered") };
        request.headers_mut().insert(header::HOST, header::HeaderValue::from_static(HOST));
        let response = sender.send_request(request).await?;
        self.pool.lock().await.push(sender);
        Ok(response)
    }

    async fn connect(&self, protocols: &[&str]) -> Result<Connection> {
        let mut tls = ClientConfig::clone(&self.tls);
        tls.alpn_protocols = protocols.iter().map(|protocol| protocol.as_bytes().to_vec()).collect();
        let relay = self.server.connect(PORT).await?;
        let stream = tokio_rustls::TlsConnector::from(Arc::new(tls)).connect(HOST.try_into()?, relay).await?;
        if stream.get_ref().1.alpn_protocol() != Some(b"h2") {
            let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection.with_upgrades());
            return Ok(Connection::Single(sender));
        }
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(Duration::from_secs(5))
            .keep_alive_timeout(self.server.time_scale.of(Duration::from_secs(15)))
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection);
        Ok(Connection::Shared(sender))
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_server_is_left_only_when_another_is_chosen() {
        let choice = Choice::default();
        choice.set("server-1");
        let mut departure = std::pin::pin!(choice.until_other_than("server-1".into()));
        choice.set("server-1");
        assert_eq!(departure.as_mut().now_or_never(), None);
        choice.set("server-2");
        assert_eq!(departure.now_or_never(), Some(()));
    }
}
