//! The configuration that hopcheck wrote to nodes, and the Plans that the cluster was given.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{Kind, Part};
use crate::base::object::Object;
use crate::history::{Upload, marker};
use crate::yaml::to_yaml;

/// The file that k3s and RKE2 are configured by, and its nearest kin in upstream Kubernetes.
const MAIN_FILES: [&str; 2] = ["/config.yaml", "/kubelet.yaml"];

#[derive(Default)]
pub struct Configs {
    /// The last text of each file by its node and its path, and of each Plan by its title.
    known: HashMap<(String, String), String>,
    /// Those that are new or different since `changed` was last called.
    fresh: IndexMap<(String, String), (Kind, String)>,
}

impl Configs {
    pub fn take_upload(&mut self, upload: &Upload) {
        for file in upload.files.iter().filter(|_| upload.error.is_none()) {
            let kind = match &file.path {
                path if MAIN_FILES.iter().any(|name| path.ends_with(name)) => Kind::Config,
                path if path.ends_with(".yaml") => Kind::File,
                _ => Kind::Plumbing,
            };
            file.config.iter().for_each(|text| self.take(kind, &upload.node, &file.path, text));
        }
    }

    pub fn take_plan(&mut self, plan: &Value) {
        let metadata = json!({"name": plan.name(), "namespace": plan.namespace()});
        let manifest =
            json!({"apiVersion": plan["apiVersion"], "kind": "Plan", "metadata": metadata, "spec": plan["spec"]});
        let text = to_yaml(&manifest).unwrap_or_else(|_| manifest.to_string());
        self.take(Kind::Plan, "", &format!("Plan {}", plan.title()), &text);
    }

    fn take(&mut self, kind: Kind, node: &str, name: &str, text: &str) {
        let (key, text) = ((node.to_owned(), name.to_owned()), marker::without_digests(text.trim_end()).into_owned());
        if self.known.insert(key.clone(), text.clone()).as_ref() != Some(&text) {
            self.fresh.insert(key, (kind, text));
        }
    }

    /// What has been written since this was last called. Nodes that got the same text share a part.
    pub fn changed(&mut self) -> Vec<Part> {
        let mut nodes_of: IndexMap<_, Vec<_>> = IndexMap::new();
        for ((node, name), (kind, text)) in std::mem::take(&mut self.fresh) {
            nodes_of.entry((name, text)).or_default().push((kind, node));
        }
        let part = |((name, text), nodes): ((String, String), Vec<(Kind, String)>)| {
            let names: Vec<_> = nodes.iter().map(|(_, node)| node.as_str()).collect();
            Part { label: names.join(", "), ..Part::new(nodes[0].0, name, text) }
        };
        nodes_of.into_iter().map(part).collect()
    }
}
