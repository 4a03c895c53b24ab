//! Makes, stores and serves TLS certificates.

pub mod files;
mod issue;
mod serving;
mod stored;

pub use self::issue::{Certificate, Pair};
pub use self::serving::Serving;
pub use self::stored::Stored;

#[derive(Debug, thiserror::Error)]
pub enum CertError {
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("{0}")]
    Unusable(String),
    #[error("{}: {cause}", path.display())]
    File { path: std::path::PathBuf, cause: String },
}

/// ring, which kube and rcgen use too. It has no post-quantum key exchange, which is why rustls
/// marks it deprecated; the alternative, aws-lc, is a much heavier build.
#[expect(deprecated)]
pub fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
