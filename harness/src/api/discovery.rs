//! From a kind as people type it to its path. Nothing is cached, since each hop may change the answer.

use futures::future::join_all;
use hopcheck_core::base::object::{Object, list};
use hopcheck_core::base::text::escaped;
use hopcheck_core::history::KindName;
use serde_json::Value;

use super::{Api, ApiError, Reply};

#[derive(Clone, Debug)]
pub struct Resource {
    pub api_version: String,
    pub kind: String,
    plural: String,
    pub namespaced: bool,
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Resource {
    /// A built-in kind that every supported version serves alike.
    pub fn built_in(api_version: &str, kind: &str) -> Self {
        let api_version = api_version.to_owned();
        let plural = format!("{}s", kind.to_lowercase());
        Self { api_version, kind: kind.to_owned(), plural, namespaced: !matches!(kind, "Node" | "Namespace") }
    }

    /// Its name as RBAC spells it, and its API group.
    pub fn in_rules(&self) -> (&str, &str) {
        (&self.plural, self.api_version.split_once('/').map_or("", |(group, _)| group))
    }

    /// The collection in one namespace, or in all.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let scope = namespace.filter(|_| self.namespaced).map(|name| format!("/namespaces/{}", escaped(name)));
        format!("{}{}/{}", root(&self.api_version), scope.unwrap_or_default(), self.plural)
    }

    pub fn object_path(&self, namespace: Option<&str>, name: &str) -> String {
        format!("{}/{}", self.path(namespace), escaped(name))
    }

    pub fn path_of(&self, object: &Value) -> String {
        self.object_path(Some(object.namespace()), object.name())
    }
}

impl Api {
    /// The resource that serves this kind now, if any does.
    pub async fn resolve(&self, name: &KindName) -> Reply<Option<Resource>> {
        let typed = name.kind.to_lowercase();
        let (kind, group) = typed.split_once('.').map_or((typed.as_str(), None), |(kind, group)| (kind, Some(group)));
        if let Some(version) = &name.api_version {
            return self.find_in(version, kind).await;
        }
        if group.is_none()
            && let Some(core) = self.find_in("v1", kind).await?
        {
            return Ok(Some(core));
        }
        let groups = self.get("/apis").await?;
        // A group lists its preferred version first.
        let versions = list(&groups["groups"]).iter().flat_map(|group| list(&group["versions"]));
        // The group may follow a version, as in `deployments.v1.apps`.
        let is_meant = |served: &&str| {
            let (name, version) = served.split_once('/').unwrap_or_default();
            group.is_none_or(|group| group == name || group == format!("{version}.{name}"))
        };
        let versions = versions.map(|version| version.text("/groupVersion")).filter(is_meant);
        let found = join_all(versions.map(|version| self.find_in(version, kind))).await;
        found.into_iter().find_map(Result::transpose).transpose()
    }

    pub async fn has_subresource(&self, resource: &Resource, subresource: &str) -> Reply<bool> {
        let served = self.get(&root(&resource.api_version)).await?;
        let name = format!("{}/{subresource}", resource.plural);
        Ok(list(&served["resources"]).iter().any(|resource| resource["name"] == name))
    }

    async fn find_in(&self, api_version: &str, kind: &str) -> Reply<Option<Resource>> {
        let served = match self.get(&root(api_version)).await {
            // An aggregated API that is down must not hide the others.
            Err(ApiError::Refused { code: 404 | 503, .. }) => return Ok(None),
            reply => reply?,
        };
        let found = list(&served["resources"]).iter().find(|resource| {
            let names = [&resource["name"], &resource["singularName"]].into_iter().chain(list(&resource["shortNames"]));
            let is_named =
                resource.text("/kind").eq_ignore_ascii_case(kind) || names.into_iter().any(|name| name == kind);
            is_named && !resource.text("/name").contains('/')
        });
        Ok(found.map(|resource| Resource {
            api_version: api_version.to_owned(),
            kind: resource.text("/kind").to_owned(),
            plural: resource.text("/name").to_owned(),
            namespaced: resource["namespaced"] == true,
        }))
    }
}
