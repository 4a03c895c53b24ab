//! Certificates from files, and clients' certificates.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rcgen::CertifiedKey;
use rustix::process::Signal;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tempfile::TempDir;

use crate::support::https::{Client, trusting};
use crate::support::wait::eventually;
use crate::support::webhook::Webhook;

type Pair = CertifiedKey<rcgen::KeyPair>;

fn pair() -> Pair {
    rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap()
}

/// Updates a folder as the kubelet does a Secret's volume.
fn project(dir: &Path, version: &str, certificate: &str, key: &Pair) {
    fs::create_dir(dir.join(version)).unwrap();
    fs::write(dir.join(version).join("tls.crt"), certificate).unwrap();
    fs::write(dir.join(version).join("tls.key"), key.signing_key.serialize_pem()).unwrap();
    symlink(version, dir.join("..data_tmp")).unwrap();
    fs::rename(dir.join("..data_tmp"), dir.join("..data")).unwrap();
    for name in ["tls.crt", "tls.key"].into_iter().filter(|name| !dir.join(name).exists()) {
        symlink(Path::new("..data").join(name), dir.join(name)).unwrap();
    }
}

#[test]
fn files_are_reloaded_across_a_symlink_swap_and_a_broken_pair_is_not() {
    let (dir, first, second) = (TempDir::new().unwrap(), pair(), pair());
    project(dir.path(), "..1", &first.cert.pem(), &first);
    let webhook = Webhook::standalone("", &["--cert-dir", dir.path().to_str().unwrap()]);
    let serves = |pair: &Pair| {
        Client::connect(
            webhook.port.address(),
            "localhost",
            trusting(pair.cert.pem().as_bytes()).with_no_client_auth(),
        )
        .is_ok()
    };
    let mut expired = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    for (version, certificate, why) in [
        ("..2", first.cert.pem(), "the key is not the certificate's"),
        ("..3", String::new(), "no PEM certificate"),
        ("..4", expired.self_signed(&second.signing_key).unwrap().pem(), "expired at 2020"),
    ] {
        project(dir.path(), version, &certificate, &second);
        eventually(why, || webhook.process.log().contains(why).then_some(()));
        assert!(serves(&first) && webhook.is_ready());
    }
    project(dir.path(), "..5", &second.cert.pem(), &second);
    eventually("the new pair", || serves(&second).then_some(()));
}

#[test]
fn its_own_files_are_private_valid_for_loopback_and_kept() {
    let mut webhook = Webhook::standalone("", &[]);
    let ca = fs::read(webhook.certs().join("ca.crt")).unwrap();
    assert_eq!(
        fs::metadata(webhook.certs().join("tls.key")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    webhook.process.signal(Signal::TERM);
    webhook.restart();
    for name in ["localhost", "127.0.0.1"] {
        Client::connect(webhook.port.address(), name, trusting(&ca).with_no_client_auth()).unwrap();
    }
}

#[test]
fn a_client_certificate_can_be_required() {
    let (dir, known, stranger) = (TempDir::new().unwrap(), pair(), pair());
    let file = dir.path().join("clients.crt");
    fs::write(&file, known.cert.pem()).unwrap();
    let webhook = Webhook::standalone("", &["--client-ca", file.to_str().unwrap()]);
    let is_answered = |pair: &Pair| {
        let key = PrivatePkcs8KeyDer::from(pair.signing_key.serialize_der());
        let config = trusting(&fs::read(webhook.certs().join("ca.crt")).unwrap());
        let config =
            config.with_client_auth_cert(vec![pair.cert.der().clone()], key.into()).unwrap();
        Client::connect(webhook.port.address(), "localhost", config)
            .and_then(|mut client| client.post("/mutate", b""))
            .is_ok()
    };
    assert!(is_answered(&known) && !is_answered(&stranger));
    assert!(webhook.connect().post("/mutate", b"").is_err());
}
