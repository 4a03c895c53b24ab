//! A blocking HTTP/1.1 client that shows just what a server did, and never retries.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, ConfigBuilder, RootCertStore, StreamOwned};
use serde_json::Value;

use super::wait::DEADLINE;

pub type Tls = StreamOwned<ClientConnection, TcpStream>;

pub struct Client<S = Tls>(pub BufReader<S>);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: String,
}

pub fn trusting(ca: &[u8]) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca).map(Result::unwrap));
    #[expect(deprecated, reason = "ring is our only provider")]
    let builder =
        ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots)
}

fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    assert!(address.ip().is_loopback());
    let stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(DEADLINE))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// A GET over plain HTTP.
pub fn get(address: SocketAddr, path: &str) -> io::Result<Reply> {
    Client(BufReader::new(dial(address)?))
        .send(format!("GET {path} HTTP/1.1\r\nHost: x\r\n\r\n").as_bytes())
}

impl Client {
    pub fn connect(address: SocketAddr, name: &str, config: ClientConfig) -> io::Result<Self> {
        let mut tls =
            ClientConnection::new(Arc::new(config), name.to_owned().try_into().unwrap()).unwrap();
        let mut stream = dial(address)?;
        while tls.is_handshaking() {
            tls.complete_io(&mut stream)?;
        }
        Ok(Self(BufReader::new(StreamOwned::new(tls, stream))))
    }
}

impl<S: Read + Write> Client<S> {
    pub fn post(&mut self, path: &str, body: &[u8]) -> io::Result<Reply> {
        self.send(&[head(path, body.len()).as_bytes(), body].concat())
    }

    /// The `response` of the AdmissionReview that must come back.
    pub fn review(&mut self, path: &str, review: &Value) -> Value {
        let reply = self.post(path, review.to_string().as_bytes()).unwrap();
        assert_eq!(reply.status, 200, "{}", reply.body);
        let mut answer: Value = serde_json::from_str(&reply.body).unwrap();
        assert_eq!(
            (&answer["apiVersion"], &answer["kind"]),
            (&"admission.k8s.io/v1".into(), &"AdmissionReview".into())
        );
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        answer["response"].take()
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)?;
        self.0.get_mut().flush()
    }

    /// Writes the bytes, and reads one reply.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<Reply> {
        self.write(bytes)?;
        let mut headers = String::new();
        while !headers.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut headers)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let headers = headers.to_lowercase();
        let length =
            headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        self.0.read_exact(&mut body)?;
        Ok(Reply {
            status: headers[9..12].parse().unwrap(),
            headers,
            body: String::from_utf8(body).unwrap(),
        })
    }
}

pub fn head(path: &str, length: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
}
