//! The TLS configuration, and who may connect.

use std::path::Path;
use std::sync::Arc;

use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use crate::certs::{self, CertError, Certificate, Serving};

/// With `client_ca`, only a client with a certificate from a CA in that file may connect.
pub fn config(serving: Arc<Serving>, client_ca: Option<&Path>) -> Result<ServerConfig, CertError> {
    let verifier = match client_ca {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let unusable = |cause: String| CertError::File { path: path.to_owned(), cause };
            let pem = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(Certificate::all_in(&pem).into_iter().map(|ca| ca.der));
            let verifier =
                WebPkiClientVerifier::builder_with_provider(roots.into(), certs::provider())
                    .build();
            verifier.map_err(|_| unusable("no PEM certificate found".to_owned()))?
        }
    };
    let builder = ServerConfig::builder_with_provider(certs::provider())
        .with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| CertError::Unusable(error.to_string()))?;
    let mut config = builder.with_client_cert_verifier(verifier).with_cert_resolver(serving);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}
