//! Certificates and tokens.

use anyhow::Result;
use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, IsCa, KeyPair, KeyUsagePurpose,
};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

fn subject(name: &str, group: Option<&str>) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    if let Some(group) = group {
        subject.push(DnType::OrganizationName, group);
    }
    subject.push(DnType::CommonName, name);
    subject
}

fn for_hosts(hosts: &[&str]) -> Result<CertificateParams> {
    Ok(CertificateParams::new(hosts.iter().map(|host| (*host).to_owned()).collect::<Vec<_>>())?)
}

impl Authority {
    pub fn new(name: &str) -> Result<Self> {
        Self::with_key(name, &new_key()?)
    }

    /// The same name and key make an authority that vouches for the same certificates.
    pub fn with_key(name: &str, key: &str) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject(name, None);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::from_pem(key)?)?))
    }

    pub fn identity(&self) -> Identity {
        Identity { certificate: self.0.pem(), key: self.0.key().serialize_pem() }
    }

    /// Issues a certificate that serves for a client, and for a server at `hosts`.
    pub fn issue(&self, name: &str, group: Option<&str>, hosts: &[&str]) -> Result<Identity> {
        self.sign(for_hosts(hosts)?, name, group)
    }

    /// Issues a server's certificate that is sound but for having expired.
    pub fn issue_expired(&self, name: &str, hosts: &[&str]) -> Result<Identity> {
        let mut params = for_hosts(hosts)?;
        params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        self.sign(params, name, None)
    }

    fn sign(&self, mut params: CertificateParams, name: &str, group: Option<&str>) -> Result<Identity> {
        params.distinguished_name = subject(name, group);
        params.extended_key_usages = vec![ServerAuth, ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Identity { certificate: params.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
    }
}

/// Makes a private key, as PEM.
pub fn new_key() -> Result<String> {
    Ok(KeyPair::generate()?.serialize_pem())
}

/// Returns 128 bits from the system's generator, in hex.
pub fn random_token() -> String {
    let mut bytes = [0; 16];
    cryptography().secure_random.fill(&mut bytes).expect("the system has a random generator");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

#[expect(deprecated, reason = "it lacks post-quantum ciphers, but builds without CMake and is what kube and rcgen use")]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Several dependencies speak TLS, and rustls wants to be told once which cryptography they share.
pub fn choose_tls_provider() {
    // An error only says that it has been told already.
    let _ = cryptography().install_default();
}
