//! Certificates in a folder: cert-manager's, or our own for a standalone webhook.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{CertError, Pair, Serving};
use crate::metrics::Metrics;

/// The kubelet updates a Secret volume by swapping a symlink, which a watch on the files would
/// miss, so they are read again and again.
const POLL: Duration = Duration::from_secs(1);
/// The longest that macOS accepts.
const LOCAL_LIFETIME: SignedDuration = SignedDuration::from_hours(825 * 24);

/// Makes a certificate for this machine, unless the folder has one. The CA's key is not kept, so
/// trusting `ca.crt` trusts nothing else.
pub fn ensure_local(dir: &Path) -> Result<(), CertError> {
    if dir.join("tls.crt").exists() || dir.join("tls.key").exists() {
        return Ok(());
    }
    let (names, now) = (["localhost", "127.0.0.1", "::1"].map(str::to_owned), Timestamp::now());
    let authority = Pair::new_authority(now, LOCAL_LIFETIME)?;
    let leaf = authority.issue(&names, now, LOCAL_LIFETIME)?;
    fs::create_dir_all(dir).map_err(|error| file_error(dir, &error))?;
    write(&dir.join("ca.crt"), &authority.certificate.pem(), 0o644)?;
    write(&dir.join("tls.key"), &leaf.key_pem, 0o600)?;
    write(&dir.join("tls.crt"), &leaf.certificate.pem(), 0o644)
}

fn write(path: &Path, text: &str, mode: u32) -> Result<(), CertError> {
    let mut options = fs::OpenOptions::new();
    // A `ca.crt` that is there already is somebody's, and is not overwritten.
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let written = options.open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| file_error(path, &error))
}

/// Serves the folder's pair, and gives the task that follows its changes.
pub fn follow(
    dir: PathBuf,
    serving: Arc<Serving>,
    metrics: Arc<Metrics>,
) -> Result<impl Future<Output = ()>, CertError> {
    let mut served = read(&dir)?;
    serving.serve(parse(&dir, &served)?);
    serving.mark_trusted();
    Ok(async move {
        let mut reported = None;
        loop {
            tokio::time::sleep(POLL).await;
            let reloaded = read(&dir).and_then(|contents| {
                if contents != served {
                    serving.serve(parse(&dir, &contents)?);
                    served = contents;
                }
                Ok(())
            });
            let error = reloaded.err().map(|error| error.to_string());
            if let Some(error) = &error {
                metrics.certificate_errors.inc();
                if reported.as_ref() != Some(error) {
                    tracing::error!(error, "keeping the last good certificate");
                }
            }
            reported = error;
        }
    })
}

fn read(dir: &Path) -> Result<[Vec<u8>; 2], CertError> {
    let one = |name| {
        let path = dir.join(name);
        fs::read(&path).map_err(|error| file_error(&path, &error))
    };
    Ok([one("tls.crt")?, one("tls.key")?])
}

fn parse(dir: &Path, [chain, key]: &[Vec<u8>; 2]) -> Result<Pair, CertError> {
    let unusable = |cause: &dyn ToString| file_error(&dir.join("tls.{crt,key}"), cause);
    let pair = Pair::from_pem(chain, key).map_err(|error| unusable(&error))?;
    let expires = pair.certificate.validity.expires;
    if expires < Timestamp::now() {
        return Err(unusable(&format!("the certificate expired at {expires}")));
    }
    Ok(pair)
}

fn file_error(path: &Path, cause: &dyn ToString) -> CertError {
    CertError::File { path: path.to_owned(), cause: cause.to_string() }
}
