//! Which objects of a kind exist, and at which versions. That is a small part of what a whole list holds.

use futures::Stream;
use hopcheck_core::base::text::escaped;
use http::{HeaderValue, Method, header};
use serde::Deserialize;

use super::{Api, ApiError, JSON, PAGE, Reply, Resource, request};

/// An aggregated API may have no such lists, and then sends its objects whole.
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
pub struct Page {
    pub metadata: Metadata,
    items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub uid: String,
    pub generate_name: String,
    resource_version: String,
    r#continue: String,
}

impl Page {
    pub fn items(&self) -> impl Iterator<Item = &Metadata> {
        self.items.iter().flatten().map(|item| &item.metadata)
    }
}

impl Metadata {
    pub fn version(&self) -> u64 {
        self.resource_version.parse().unwrap_or_default()
    }
}

impl Api {
    /// As `pages`, with just the objects' metadata.
    pub fn pages_of_versions(&self, resource: &Resource) -> impl Stream<Item = Reply<Page>> {
        futures::stream::try_unfold(Some(String::new()), async |token| {
            let Some(token) = token else { return Ok(None) };
            let path = format!("{}?limit={PAGE}&continue={}", resource.path(None), escaped(&token));
            let mut request = request(Method::GET, &path, JSON, Vec::new())?;
            request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(ONLY_METADATA));
            let page: Page = serde_json::from_str(&self.client.request_text(request).await?)
                .map_err(|error| ApiError::Unreachable(format!("what it sent for {path} is no list: {error}")))?;
            let next = Some(page.metadata.r#continue.clone()).filter(|next| !next.is_empty());
            Ok(Some((page, next)))
        })
    }
}
