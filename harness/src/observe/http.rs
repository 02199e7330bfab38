//! Makes the request of an `http` check from each of its nodes. The other end is node/ask_http.py.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hopcheck_core::history::{HttpExchange, HttpReply, HttpRequest, HttpResult, Record, Routes};
use serde_json::json;

use crate::live::History;
use crate::machine::{Node, helper};

/// How much longer than the request a node has. One that is frozen or cut off would never end the helper.
const PATIENCE_WITH_NODE: Duration = Duration::from_secs(10);

pub async fn ask(request: &Arc<HttpRequest>, nodes: &[Node], history: &History) {
    let result = match history.read(|state| request.routes(state)) {
        Ok(Routes { host, by_node }) => {
            let from_each = by_node.iter().map(async |(name, addresses)| {
                let replies = match nodes.iter().find(|node| node.name == *name) {
                    Some(node) => replies_to(node, addresses, request, host.as_deref()).await,
                    None => None,
                };
                let replies = replies.into_iter().flatten().chain(std::iter::repeat(HttpReply::Unasked));
                let exchange = |(address, reply): (&SocketAddr, _)| HttpExchange {
                    node: name.clone(),
                    address: address.to_string(),
                    reply,
                };
                addresses.iter().zip(replies).map(exchange).collect::<Vec<_>>()
            });
            HttpResult::Asked(join_all(from_each).await.concat())
        }
        Err(result) => result,
    };
    // A body may be large, and is asked for once a second.
    if history.read(|state| state.http.get(request).is_none_or(|known| **known != result)) {
        history.record(Record::Http { request: request.clone(), result: Arc::new(result) });
    }
}

async fn replies_to(
    node: &Node,
    addresses: &[SocketAddr],
    request: &HttpRequest,
    host: Option<&str>,
) -> Option<Vec<HttpReply>> {
    let timeout = node.time_scale.of(Duration::from_millis(request.timeout_ms));
    let addresses: Vec<_> = addresses.iter().map(|address| (address.ip(), address.port())).collect();
    let argument = json!({
        "addresses": addresses,
        "path": request.path,
        "host": host,
        "tls": request.has_tls,
        "timeout": timeout.as_secs_f64(),
    });
    let command = helper::command("ask_http", &[&argument.to_string()]);
    let said = tokio::time::timeout(timeout + node.time_scale.of(PATIENCE_WITH_NODE), node.run_quietly(&command)).await;
    serde_json::from_str(&said.ok()?.ok()?).ok()
}
