//! `http`: what a Service or an Ingress answers, as the nodes reach it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::common::select::{Inspection, Match, conclude};
use super::common::text::{Described, quoted};
use super::probes::UrlPath;
use super::{Answer, Checker, Context, Early, Facets, Rejudge};
use crate::base::Reach;
use crate::history::{HttpExchange, HttpReply, HttpRequest, HttpResult, HttpTarget, Source, State, Suspect, Via};
use crate::values::{Count, Name, NodeNames, Pattern, Time, Unwanted};
use crate::yaml::{OneOrMany, Validation};

const USUAL_TIMEOUT_MS: u64 = 2000;

/// A GET request to a Service or an Ingress, from each of the `nodes`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Http|service", deny_unknown_fields)]
pub struct Http {
    /// The Service to ask. Give this or `ingress`.
    service: Option<Name>,
    /// The Ingress to ask.
    ingress: Option<Name>,
    /// The namespace of the Service or the Ingress. Default: `default`.
    namespace: Option<Name>,
    /// The way by which a Service is reached. Default: as its type says.
    via: Option<Via>,
    /// The port to ask, which for a Service is one of its own. Default: a Service's first for TCP; for an Ingress 80,
    /// or 443 with `tls`.
    port: Option<u16>,
    /// The path to get. Default: `/`.
    path: Option<UrlPath>,
    /// The Host header. Default: for an Ingress, the host of its first rule.
    host: Option<String>,
    /// Whether to use HTTPS, with `host` as the server's name. The certificate is not verified.
    #[serde(default)]
    tls: bool,
    /// The nodes that each send the request. Default: all.
    #[serde(default)]
    #[schemars(title = "Nodes")]
    nodes: NodeNames,
    /// How long a request may take, from 100ms. Default: 2s.
    timeout: Option<Time>,
    /// The status of each answer. Redirects are not followed. Default: 200.
    status: Option<Count>,
    /// Patterns that the body must each match.
    #[serde(default)]
    body: OneOrMany<Pattern>,
    /// Patterns that the body must not match.
    #[serde(default)]
    absent: OneOrMany<Unwanted>,
}

impl Checker for Http {
    fn facets(&self) -> Facets<'_> {
        Facets {
            since: None,
            nodes: &self.nodes,
            version: None,
            has_unchanged: false,
            is_cumulative: false,
            looks_back: false,
            is_positive: true,
            reach: Reach::Hosts,
            rejudge: Rejudge::Always,
        }
    }

    fn validate(&self, context: &Context<'_>) -> Validation {
        let has_one_target = self.service.is_some() != self.ingress.is_some();
        context.require(
            has_one_target,
            "`http` asks one Service or one Ingress",
            "give either `service` or `ingress`",
        )?;
        context.require(self.via.is_none() || self.service.is_some(), "`via` goes with `service`", "remove `via`")?;
        context.require(self.port != Some(0), "there is no port 0", "give one from 1 to 65535")?;
        let is_host = |host: &String| !host.is_empty() && host.chars().all(|c| c.is_ascii_graphic() && c != '/');
        context.require(self.host.iter().all(is_host), "this is not a host", "write it like shop.example.test")?;
        let is_status = self.status.is_none_or(|status| (100..600).any(|code| status.holds(code)));
        context.require(is_status, "no answer has this status", "give one from 100 to 599")?;
        context.require(self.request().timeout_ms >= 100, "this timeout is too short to be kept", "give 100ms or more")
    }

    fn sources(&self) -> Vec<Source> {
        vec![Source::Http(Arc::new(self.request()))]
    }

    fn judge(&self, state: &State) -> Early<Answer> {
        let request = self.request();
        let suspects: Vec<_> =
            state.object(request.kind(), &request.title()).map(Suspect::object).into_iter().collect();
        let exchanges = match state.http.get(&request).map(Arc::as_ref) {
            None => return Err(Answer::unknown(format!("{request} has not been asked"))),
            Some(HttpResult::Unasked(why)) => return Err(Answer::unknown(why)),
            Some(HttpResult::NoAddress(why)) => return Ok(Answer::pending(why).suspecting(suspects)),
            Some(HttpResult::Asked(exchanges)) => exchanges,
        };
        let mut inspections = Vec::new();
        let mut unknown = None;
        for exchange in exchanges {
            match self.inspect(exchange, &request) {
                Ok(inspection) => inspections.push(inspection),
                Err(answer) => unknown = Some(answer),
            }
        }
        // A wrong answer to one node is wrong, whatever another would have got.
        if let Some(unknown) = unknown.filter(|_| inspections.iter().all(|inspection| inspection.holds)) {
            return Err(unknown);
        }
        let answer = conclude("node", None, Match::All, inspections);
        let unanswered = exchanges.iter().filter(|exchange| matches!(exchange.reply, HttpReply::Failed(_)));
        let routes: Vec<_> = unanswered.map(|exchange| Suspect::Routing(exchange.node.clone())).collect();
        // A Service that answers has pods and an address, whatever it says.
        Ok(if routes.is_empty() { answer } else { answer.suspecting([suspects, routes].concat()) })
    }
}

impl Http {
    fn request(&self) -> HttpRequest {
        HttpRequest {
            target: if self.ingress.is_some() { HttpTarget::Ingress } else { HttpTarget::Service(self.via) },
            namespace: self.namespace.as_ref().map_or("default", |name| &name.0).to_owned(),
            name: self.service.as_ref().or(self.ingress.as_ref()).map_or("", |name| &name.0).to_owned(),
            port: self.port,
            path: self.path.as_ref().map_or("/", |path| &path.0).to_owned(),
            host: self.host.clone(),
            has_tls: self.tls,
            nodes: self.nodes.iter().map(|node| node.value.clone()).collect(),
            timeout_ms: self.timeout.map_or(USUAL_TIMEOUT_MS, |time| time.0.as_millis() as u64),
        }
    }

    fn inspect(
        &self,
        HttpExchange { node, address, reply }: &HttpExchange,
        request: &HttpRequest,
    ) -> Early<Inspection> {
        let described = Described { key: "body", wanted: &self.body, absent: &self.absent };
        let (holds, got) = match reply {
            HttpReply::Unasked => return Err(Answer::unknown(format!("{node} could not be asked"))),
            HttpReply::Failed(why) => (false, format!("no answer: {why}")),
            HttpReply::Answered { status, body, .. }
                if !self.status.unwrap_or(Count::exactly(200)).holds((*status).into()) =>
            {
                (false, format!("HTTP {status}: {}", quoted(body, &request.path, |all| all)))
            }
            HttpReply::Answered { is_cut: true, .. } if described.is_given() => {
                return Err(Answer::unknown(format!("the body from {request} is over 64 KiB, and was not read whole")));
            }
            HttpReply::Answered { status, body, .. } => match described.flaw_in(body, &request.path) {
                Some(flaw) => (false, format!("HTTP {status}, whose body {flaw}")),
                None if described.is_given() => {
                    (true, format!("HTTP {status}: {}", described.proof_in(body, &request.path)))
                }
                None => (true, format!("HTTP {status}")),
            },
        };
        Ok(Inspection { holds, seen: format!("{node} asked {request} at {address} and got {got}"), suspect: None })
    }
}

#[cfg(test)]
mod tests;
