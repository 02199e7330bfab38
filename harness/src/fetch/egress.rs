//! The way out: proxies, certificate authorities and name servers.

/// How the harness and open nodes reach the outside.
#[derive(Clone, Default)]
pub struct Egress {
    pub proxy: Option<String>,
    /// Hosts that are reached without the proxy, separated by commas.
    pub no_proxy: String,
    /// Further certificate authorities, as PEM.
    pub ca: Option<String>,
    /// Name servers for open nodes, if not the host's.
    pub dns: Vec<std::net::IpAddr>,
}

impl Egress {
    /// The proxy as environment variables, in both the spellings that programs read.
    pub fn variables(&self, also_direct: &[&str]) -> Vec<(&'static str, String)> {
        let Some(proxy) = &self.proxy else { return Vec::new() };
        let direct = self.no_proxy.split(',').chain(also_direct.iter().copied()).filter(|host| !host.is_empty());
        let direct = direct.collect::<Vec<_>>().join(",");
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, proxy.clone()));
        proxies.into_iter().chain(["NO_PROXY", "no_proxy"].map(|name| (name, direct.clone()))).collect()
    }
}
