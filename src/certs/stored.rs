//! The certificate Secret's format. Every later release must read it.
//!
//! | Key | Holds |
//! |---|---|
//! | `tls.crt`, `tls.key` | The serving certificate and its key |
//! | `ca.crt` | The CA that signed it, then any old CAs that are still trusted |
//! | `ca.key` | The key of that first CA |
//! | `overlap-until` | When the old CAs are dropped, once that is known (RFC 3339) |

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{CertError, Certificate, Pair};
use crate::rotation::{Lifetimes, Phase};

/// Deleting the Secret again and again must not grow the `caBundle` without end.
const MAX_OLD: usize = 4;
const OVERLAP_UNTIL: &str = "overlap-until";

#[derive(Clone)]
pub struct Stored {
    pub authority: Pair,
    pub leaf: Pair,
    pub old: Vec<Certificate>,
    pub overlap_until: Option<Timestamp>,
}

impl Stored {
    /// `trusted` holds the CAs that replicas may still be serving under, newest first.
    pub fn new(
        trusted: Vec<Certificate>,
        names: &[String],
        lifetimes: Lifetimes,
        now: Timestamp,
    ) -> Result<Self, CertError> {
        let authority = Pair::new_authority(now, lifetimes.authority)?;
        let leaf = authority.issue(names, now, lifetimes.leaf)?;
        let mut old = Vec::new();
        for certificate in trusted {
            if now < certificate.validity.expires
                && old.len() < MAX_OLD
                && !old.contains(&certificate)
            {
                old.push(certificate);
            }
        }
        Ok(Self { authority, leaf, old, overlap_until: None })
    }

    pub fn read(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, CertError> {
        let get = |key: &str| data.get(key).map_or(&[][..], Vec::as_slice);
        let authority = Pair::from_pem(get("ca.crt"), get("ca.key"))?;
        authority.issuer()?;
        let leaf = Pair::from_pem(get("tls.crt"), get("tls.key"))?;
        if !leaf.certificate.is_signed_by(&authority.certificate) {
            return Err(CertError::Unusable("the certificate is not the CA's".to_owned()));
        }
        let old = Certificate::all_in(get("ca.crt")).into_iter().skip(1).collect();
        let overlap_until = String::from_utf8_lossy(get(OVERLAP_UNTIL)).parse().ok();
        Ok(Self { authority, leaf, old, overlap_until })
    }

    /// Keys that we don't know are kept.
    pub fn write(&self, data: &mut BTreeMap<String, Vec<u8>>) {
        data.remove(OVERLAP_UNTIL);
        let entries = [
            ("ca.crt", self.bundle()),
            ("ca.key", self.authority.key_pem.clone()),
            ("tls.crt", self.leaf.certificate.pem()),
            ("tls.key", self.leaf.key_pem.clone()),
        ];
        let until = self.overlap_until.map(|until| (OVERLAP_UNTIL, until.to_string()));
        data.extend(
            entries.into_iter().chain(until).map(|(key, text)| (key.to_owned(), text.into_bytes())),
        );
    }

    pub fn authorities(&self) -> impl Iterator<Item = &Certificate> {
        [&self.authority.certificate].into_iter().chain(&self.old)
    }

    /// What every `caBundle` should hold.
    pub fn bundle(&self) -> String {
        self.authorities().map(Certificate::pem).collect()
    }

    pub fn phase(&self) -> Phase {
        match self.overlap_until {
            _ if self.old.is_empty() => Phase::Settled,
            Some(until) => Phase::Overlapping { until },
            None => Phase::Publishing,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;

    fn stored(trusted: Vec<Certificate>, now: Timestamp) -> Stored {
        let lifetimes = Lifetimes {
            leaf: SignedDuration::from_secs(60),
            authority: SignedDuration::from_secs(300),
        };
        Stored::new(trusted, &["a.b.svc".to_owned(), "127.0.0.1".to_owned()], lifetimes, now)
            .unwrap()
    }

    fn data(stored: &Stored) -> BTreeMap<String, Vec<u8>> {
        let mut data = BTreeMap::from([("other".to_owned(), b"kept".to_vec())]);
        stored.write(&mut data);
        data
    }

    #[test]
    fn reads_back_what_it_wrote() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let first = stored(Vec::new(), now).authority.certificate;
        let second =
            Stored { overlap_until: Some(now), ..stored(vec![first.clone(), first.clone()], now) };
        let data = data(&second);
        let keys: Vec<_> = data.keys().collect();
        assert_eq!(keys, ["ca.crt", "ca.key", "other", "overlap-until", "tls.crt", "tls.key"]);
        let read = Stored::read(&data).unwrap();
        assert_eq!((read.phase(), &read.old), (Phase::Overlapping { until: now }, &vec![first]));
        let leaf = read.leaf.certificate;
        assert_eq!(leaf.validity.issued, now);
        assert!(leaf.has_name("a.b.svc") && leaf.has_name("127.0.0.1") && !leaf.has_name("b.svc"));
    }

    #[test]
    fn refuses_parts_that_do_not_belong_together() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let (own, other) = (data(&stored(Vec::new(), now)), data(&stored(Vec::new(), now)));
        for keys in [&["tls.key"][..], &["ca.key"], &["tls.key", "tls.crt"]] {
            let mut mixed = own.clone();
            mixed.extend(keys.iter().map(|key| ((*key).to_owned(), other[*key].clone())));
            assert!(Stored::read(&mixed).is_err(), "{keys:?}");
        }
    }
}
