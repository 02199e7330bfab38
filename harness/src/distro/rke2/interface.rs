//! Tells RKE2's pod network which interface leads to the other nodes.
//!
//! Each plugin would otherwise take the first interface or that of the default route, which on VirtualBox has the
//! same address in every VM. Cilium needs nothing, since it goes by the node's address.

use serde_json::{Value, json};

/// Returns each of these `cni` plugins that must be told, with the HelmChartConfig that tells it.
pub(super) fn chart_configs(plugins: &[String], interface: &str) -> Vec<(&'static str, Value)> {
    // A list in a chart's values replaces the chart's own, so Flannel's usual arguments are repeated.
    let flannel_arguments = ["--ip-masq", "--kube-subnet-mgr", &format!("--iface={interface}")];
    let calico_network = json!({"nodeAddressAutodetectionV4": {"interface": interface}});
    let values = [
        ("canal", json!({"flannel": {"iface": interface}})),
        ("calico", json!({"installation": {"calicoNetwork": calico_network}})),
        ("flannel", json!({"flannel": {"args": flannel_arguments}})),
    ];
    let is_used = |plugin: &str| plugins.iter().any(|name| name == plugin) || (plugins.is_empty() && plugin == "canal");
    let chart_config = |(plugin, values): (&'static str, Value)| {
        let config = json!({
            "apiVersion": "helm.cattle.io/v1",
            "kind": "HelmChartConfig",
            "metadata": {"name": format!("rke2-{plugin}"), "namespace": "kube-system"},
            "spec": {"valuesContent": values.to_string()},
        });
        (plugin, config)
    };
    values.into_iter().filter(|(plugin, _)| is_used(plugin)).map(chart_config).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_plugins_in_use_are_told_the_interface() {
        let told = |plugins: &[&str]| -> Vec<_> {
            let plugins: Vec<_> = plugins.iter().map(|name| name.to_string()).collect();
            let configs = chart_configs(&plugins, "eth1").into_iter().map(|(_, config)| config);
            let names_it = |config: &Value| config["spec"]["valuesContent"].as_str().unwrap().contains("eth1");
            configs.filter(names_it).map(|config| config["metadata"]["name"].clone()).collect()
        };
        assert_eq!(told(&[]), ["rke2-canal"]);
        assert_eq!(told(&["multus", "calico"]), ["rke2-calico"]);
        assert_eq!(told(&["flannel"]), ["rke2-flannel"]);
        assert!(told(&["cilium"]).is_empty());
    }
}
