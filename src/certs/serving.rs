//! The certificate that new connections get. It is swapped without a restart.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::{Certificate, Pair};
use crate::metrics::Metrics;

pub struct Serving {
    pair: ArcSwapOption<Pair>,
    trusted: AtomicBool,
    metrics: Arc<Metrics>,
}

impl Serving {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self { pair: ArcSwapOption::empty(), trusted: AtomicBool::new(false), metrics }
    }

    pub fn certificate(&self) -> Option<Certificate> {
        self.pair.load().as_ref().map(|pair| pair.certificate.clone())
    }

    pub fn serve(&self, pair: Pair) {
        let expires = pair.certificate.validity.expires;
        self.pair.store(Some(Arc::new(pair)));
        self.metrics.certificate_expires("serving", expires);
        tracing::info!(%expires, "serving a new certificate");
    }

    /// It stays so: while a wiped `caBundle` is repaired, an unready replica would help nobody.
    pub fn mark_trusted(&self) {
        self.trusted.store(true, Ordering::Relaxed);
    }

    /// Why the API server can't connect yet, or any more.
    pub fn obstacle(&self) -> Option<&'static str> {
        match self.certificate() {
            None => Some("there is no certificate yet"),
            Some(served) if served.validity.expires < Timestamp::now() => {
                Some("the certificate has expired")
            }
            Some(_) if !self.trusted.load(Ordering::Relaxed) => {
                Some("no webhook configuration trusts the certificate yet")
            }
            Some(_) => None,
        }
    }
}

impl ResolvesServerCert for Serving {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.pair.load().as_ref().map(|pair| pair.certified.clone())
    }
}

/// Shows no key.
impl fmt::Debug for Serving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serving").finish_non_exhaustive()
    }
}
