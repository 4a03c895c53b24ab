//! Ports that stay a test's own, even while nothing listens on them.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Below the range from which Linux and macOS number outgoing connections and `:0` listeners.
const PORTS: Range<u16> = 20_000..32_000;

/// A TCP port on 127.0.0.1, reserved until dropped.
///
/// The UDP port of the same number is the lock. It excludes other threads and other test
/// processes alike, and the kernel frees it however the test ends.
pub struct Port(UdpSocket);

impl Port {
    pub fn reserve() -> Self {
        let claim = |number| {
            let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
            // Bound but never listening, so a copy that another thread's fork holds until its
            // exec doesn't keep the real listener out.
            let trial = TcpSocket::new_v4().ok()?;
            trial.set_reuseaddr(true).ok()?;
            trial.bind(lock.local_addr().ok()?).ok()?;
            Some(Self(lock))
        };
        (0..1_000).find_map(|_| claim(fastrand::u16(PORTS))).expect("no free port on loopback")
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    pub fn number(&self) -> u16 {
        self.address().port()
    }
}

/// `127.0.0.1:PORT`
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address().fmt(f)
    }
}
