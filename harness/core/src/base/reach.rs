//! How far hopcheck must reach into a cluster for a step or a check.

/// A cluster that hopcheck made offers all of these. One that it was given by a kubeconfig never offers the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// The API is enough.
    Api,
    /// hopcheck sends writes of its own to the API, such as pods that try the network.
    Probes,
    /// hopcheck reads on the nodes' machines, and changes nothing there.
    Hosts,
    /// hopcheck changes the nodes, or relies on what it has put on them.
    OwnNodes,
}
