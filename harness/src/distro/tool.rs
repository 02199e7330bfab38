//! Programs that a node has only for a person's own commands.

use crate::fetch::{Arch, Artifact, chart};
use crate::machine::File;

#[derive(Clone)]
pub struct Tool {
    /// The name by which a command calls it.
    pub name: &'static str,
    pub program: Artifact,
    /// The files that point it at the node's own services.
    pub settings: Vec<File>,
}

impl Tool {
    pub fn helm(arch: Arch) -> Self {
        Self { name: "helm", program: chart::helm_program(arch), settings: Vec::new() }
    }
}
