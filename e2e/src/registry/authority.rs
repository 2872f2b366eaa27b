//! The private certificate authority that every test server's certificate comes from.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::Scratch;

pub struct Authority {
    pub pem: String,
    /// For `SSL_CERT_FILE`.
    pub file: PathBuf,
    /// A certificate for `NAMES` and its key, in PEM.
    pub server_certificate: String,
    pub server_key: String,
    pub(super) server_config: Arc<ServerConfig>,
    _scratch: Scratch,
}

impl Authority {
    /// The last is reached only through `Proxy`.
    pub const NAMES: [&str; 3] = ["127.0.0.1", "localhost", "registry.test"];

    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Authority> = LazyLock::new(Authority::create);
        &SHARED
    }

    fn create() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Loam test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(Self::NAMES.map(String::from)).unwrap();
        let certificate = params.signed_by(&key, &issuer).unwrap();
        let scratch = Scratch::create();
        let file = scratch.path().join("ca.pem");
        std::fs::write(&file, issuer.pem()).unwrap();
        Self {
            pem: issuer.pem(),
            file,
            server_certificate: certificate.pem(),
            server_key: key.serialize_pem(),
            server_config: server_config(&certificate, &key),
            _scratch: scratch,
        }
    }
}

pub(super) fn server_config(certificate: &rcgen::Certificate, key: &KeyPair) -> Arc<ServerConfig> {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder = ServerConfig::builder_with_provider(provider.into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    builder.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap().into()
}
