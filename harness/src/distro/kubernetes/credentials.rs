//! The cluster's authorities, and each node's certificates and kubeconfigs.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hopcheck_core::yaml::to_yaml;
use rcgen::KeyPair;
use serde_json::json;

use super::CONFIG;
use crate::distro::Member;
use crate::machine::File;
use crate::pki::{Authority, Identity};

/// This name is in each node's hosts file, with every server's address.
const ANY_SERVER: &str = "api.hopcheck.local";

pub struct Credentials {
    cluster: Authority,
    etcd: Authority,
    front_proxy: Authority,
    service_accounts: KeyPair,
}

pub fn path(name: &str) -> String {
    format!("{CONFIG}/pki/{name}")
}

impl Credentials {
    pub fn new([cluster, etcd, front_proxy, service_accounts]: &[String; 4]) -> Result<Self> {
        Ok(Self {
            cluster: Authority::with_key("kubernetes", cluster)?,
            etcd: Authority::with_key("etcd", etcd)?,
            front_proxy: Authority::with_key("front-proxy", front_proxy)?,
            service_accounts: KeyPair::from_pem(service_accounts)?,
        })
    }

    pub fn files(&self, member: &Member) -> Result<Vec<File>> {
        let address = member.node.address.to_string();
        let own_names = [member.hostname.as_str(), &address, "localhost", "127.0.0.1"];
        let node_user = format!("system:node:{}", member.hostname);
        let mut identities = vec![("kubelet", self.cluster.issue(&member.hostname, None, &own_names)?)];
        let mut users =
            vec![("kubelet", node_user.as_str(), Some("system:nodes")), ("kube-proxy", "system:kube-proxy", None)];
        let mut files = vec![File::text(path("ca.crt"), self.cluster.identity().certificate).public()];
        if member.is_server() {
            let service_names =
                ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];
            let api_names = [&own_names[..], &service_names, &["10.43.0.1", ANY_SERVER]].concat();
            identities.extend([
                ("apiserver", self.cluster.issue("kube-apiserver", None, &api_names)?),
                ("kubelet-client", self.cluster.issue("kube-apiserver", Some("system:masters"), &[])?),
                ("etcd", self.etcd.issue(&member.hostname, None, &own_names)?),
                ("front-proxy", self.front_proxy.issue("front-proxy", None, &[])?),
            ]);
            users.extend([
                ("admin", "admin", Some("system:masters")),
                ("kube-controller-manager", "system:kube-controller-manager", None),
                ("kube-scheduler", "system:kube-scheduler", None),
            ]);
            files.extend([
                File::text(path("ca.key"), self.cluster.identity().key),
                File::text(path("etcd-ca.crt"), self.etcd.identity().certificate),
                File::text(path("front-proxy-ca.crt"), self.front_proxy.identity().certificate),
                File::text(path("sa.key"), self.service_accounts.serialize_pem()),
                File::text(path("sa.pub"), self.service_accounts.public_key_pem()),
            ]);
        }
        for (name, Identity { certificate, key }) in identities {
            files.extend([
                File::text(path(&format!("{name}.crt")), certificate),
                File::text(path(&format!("{name}.key")), key),
            ]);
        }
        let server = if member.role.serves_api() { "127.0.0.1" } else { ANY_SERVER };
        for (file, user, group) in users {
            files.push(File::text(
                format!("{CONFIG}/{file}.conf"),
                self.kubeconfig(server, self.cluster.issue(user, group, &[])?)?,
            ));
        }
        Ok(files)
    }

    fn kubeconfig(&self, server: &str, user: Identity) -> Result<String> {
        let [authority, certificate, key] =
            [self.cluster.identity().certificate, user.certificate, user.key].map(|pem| BASE64.encode(pem));
        let cluster = json!({"server": format!("https://{server}:6443"), "certificate-authority-data": authority});
        to_yaml(&json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "default", "cluster": cluster}],
            "users": [{"name": "default", "user": {"client-certificate-data": certificate, "client-key-data": key}}],
            "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
            "current-context": "default",
        }))
    }
}
