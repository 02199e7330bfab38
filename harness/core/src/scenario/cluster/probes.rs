//! The `probes` key of an external cluster.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::yes;

/// `false`, or `{busybox-image, python-image}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "Probes|enabled", deny_unknown_fields, rename_all = "kebab-case")]
pub struct Probes {
    /// With `false`, hopcheck makes no pod and no other object of its own.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// The image of the pods of `canary` and `healthy`.
    #[serde(default = "busybox")]
    pub busybox_image: String,
    /// The image of the pods of `service` and `dns`. It needs `python3` and `sh`.
    #[serde(default = "python")]
    pub python_image: String,
}

fn busybox() -> String {
    "docker.io/library/busybox:1.37".into()
}

fn python() -> String {
    "docker.io/library/python:3.13-alpine".into()
}

impl Default for Probes {
    fn default() -> Self {
        Self { enabled: true, busybox_image: busybox(), python_image: python() }
    }
}
