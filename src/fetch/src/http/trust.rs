//! Which servers' certificates are believed.

use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore};
use rustls_native_certs::load_certs_from_paths;

use super::HttpSettings;
use crate::FetchError;

/// Those of Debian, Red Hat, SUSE, and Alpine or macOS.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub fn client_config(settings: &HttpSettings) -> Result<ClientConfig, FetchError> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let trusted = authorities(settings)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .map_err(|_| invalid("This system has none; name a PEM file in SSL_CERT_FILE.".into()))?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| invalid(error.to_string()))?;
    let verifier = Arc::new(Verifier { standard, trusted });
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

/// The same authorities, for git.
pub fn authorities_as_pem(settings: &HttpSettings) -> Result<String, FetchError> {
    let block = |certificate: CertificateDer<'_>| {
        let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
        format!(
            "-----BEGIN CERTIFICATE-----\n{}-----END CERTIFICATE-----\n",
            lines.collect::<String>()
        )
    };
    Ok(authorities(settings)?.into_iter().map(block).collect())
}

fn authorities(settings: &HttpSettings) -> Result<Vec<CertificateDer<'static>>, FetchError> {
    let mut all = Vec::new();
    if settings.ca_file.is_none() || settings.ca_dirs.is_empty() {
        let bundle = SYSTEM_BUNDLES.iter().map(Path::new).find(|path| path.exists());
        all.extend(load_certs_from_paths(bundle, None).certs);
    }
    for dir in &settings.ca_dirs {
        all.extend(load_certs_from_paths(None, Some(dir)).certs);
    }
    if let Some(path) = &settings.ca_file {
        let name = format!("SSL_CERT_FILE ({})", path.display());
        let pem = std::fs::read(path).map_err(|error| invalid(format!("{name}: {error}.")))?;
        all.extend(certificates(&pem, &name)?);
    }
    if let Some(pem) = &settings.ca_pem {
        all.extend(certificates(pem.as_bytes(), "The authority that was given")?);
    }
    Ok(all)
}

fn certificates(pem: &[u8], name: &str) -> Result<Vec<CertificateDer<'static>>, FetchError> {
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| invalid(format!("{name} must hold certificates in PEM.")))
}

fn invalid(detail: String) -> FetchError {
    FetchError::new("Certificate authorities cannot be read", detail)
}

/// Also lets a server present a trusted authority's own certificate, as Go and curl do. That is
/// what `openssl req -x509` makes.
#[derive(Debug)]
struct Verifier {
    standard: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // Its dates have been checked by then, but not its name.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.trusted.contains(certificate) =>
            {
                let parsed = ParsedCertificate::try_from(certificate)?;
                rustls::client::verify_server_name(&parsed, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
