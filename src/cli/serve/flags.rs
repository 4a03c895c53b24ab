//! The flags of `serve`. Each has a `PLIMSOLL_` variable.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use tokio::net::{TcpListener, TcpSocket};

use super::logs;
use crate::cli::config::ConfigArgs;
use crate::cli::kube::{KubeArgs, object_name};
use crate::model::policy::Mode;
use crate::model::quantity::Quantity;
use crate::server::Limits;

/// Run the webhook
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plimsoll serve --standalone\n  \
                        plimsoll serve --standalone --config templates/ --listen 9443")]
#[command(mut_arg("config", |arg| arg.env("PLIMSOLL_CONFIG")))]
#[command(mut_arg("kube_version", |arg| arg.env("PLIMSOLL_KUBE_VERSION")))]
#[command(mut_arg("kubeconfig", |arg| arg.env("PLIMSOLL_KUBECONFIG")))]
#[command(mut_arg("context", |arg| arg.env("PLIMSOLL_CONTEXT")))]
pub struct Args {
    /// Run on loopback with no cluster, from --config or else the built-in examples
    #[arg(long, env = "PLIMSOLL_STANDALONE", value_parser = BoolishValueParser::new())]
    pub standalone: bool,
    #[command(flatten)]
    pub config: ConfigArgs,
    /// HTTPS for /mutate and /validate: a port, or an address and port
    #[arg(long, env = "PLIMSOLL_LISTEN", value_name = "ADDRESS", default_value = "8443")]
    pub listen: Listen,
    /// HTTP for /livez, /readyz and /metrics
    #[arg(long, env = "PLIMSOLL_ADMIN_LISTEN", value_name = "ADDRESS", default_value = "8080")]
    pub admin_listen: Listen,
    /// How long to keep serving after SIGTERM [default: 5s; standalone: 0s]
    #[arg(long, env = "PLIMSOLL_SHUTDOWN_DELAY", value_name = "TIME", value_parser = duration)]
    pub shutdown_delay: Option<Duration>,
    /// The form of the log, on stderr
    #[arg(long, env = "PLIMSOLL_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: logs::Format,
    /// error, warn or info
    #[arg(long, env = "PLIMSOLL_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,

    #[command(flatten)]
    pub kube: KubeArgs,
    /// The namespace that Plimsoll is installed in [default: the context's, or plimsoll-system]
    #[arg(short, long, env = "PLIMSOLL_NAMESPACE", value_name = "NAME", value_parser = object_name)]
    #[arg(help_heading = "Cluster")]
    pub namespace: Option<String>,
    /// More namespaces to leave alone, beside that one and kube-system
    #[arg(long, env = "PLIMSOLL_EXCLUDE_NAMESPACE", value_name = "NAME", value_delimiter = ',')]
    #[arg(help_heading = "Cluster")]
    pub exclude_namespace: Vec<String>,
    /// enforce, warn or off, where no ProbePolicy sets a mode
    #[arg(long, env = "PLIMSOLL_GATE_MODE", value_name = "MODE", default_value = "enforce")]
    #[arg(value_parser = mode, help_heading = "Cluster")]
    pub gate_mode: Mode,

    /// Serve tls.crt and tls.key from this folder, and make no CA in a cluster [standalone: certs]
    #[arg(long, env = "PLIMSOLL_CERT_DIR", value_name = "DIR", help_heading = "Certificates")]
    pub cert_dir: Option<PathBuf>,
    /// Require a client certificate from a CA in this file
    #[arg(long, env = "PLIMSOLL_CLIENT_CA", value_name = "FILE", help_heading = "Certificates")]
    pub client_ca: Option<PathBuf>,
    /// The Secret that keeps our own CA and certificate
    #[arg(
        long,
        env = "PLIMSOLL_CERT_SECRET",
        value_name = "NAME",
        default_value = "plimsoll-certs"
    )]
    #[arg(value_parser = object_name, help_heading = "Certificates")]
    pub cert_secret: String,
    /// The name of the two webhook configurations whose caBundle we write
    #[arg(
        long,
        env = "PLIMSOLL_WEBHOOK_CONFIGURATION",
        value_name = "NAME",
        default_value = "plimsoll"
    )]
    #[arg(value_parser = object_name, help_heading = "Certificates")]
    pub webhook_configuration: String,
    /// The life of our certificate; it is replaced half way
    #[arg(long, env = "PLIMSOLL_CERT_LIFETIME", value_name = "TIME", default_value = "30d")]
    #[arg(value_parser = duration, help_heading = "Certificates")]
    pub cert_lifetime: Duration,
    /// The life of our CA; it is replaced half way
    #[arg(long, env = "PLIMSOLL_CA_LIFETIME", value_name = "TIME", default_value = "365d")]
    #[arg(value_parser = duration, help_heading = "Certificates")]
    pub ca_lifetime: Duration,

    /// The largest request body
    #[arg(long, env = "PLIMSOLL_MAX_BODY_SIZE", value_name = "SIZE", default_value = "8Mi")]
    #[arg(value_parser = size, help_heading = "Limits")]
    max_body_size: u32,
    /// The most that large bodies may hold at once
    #[arg(long, env = "PLIMSOLL_MAX_BYTES_IN_FLIGHT", value_name = "SIZE", default_value = "16Mi")]
    #[arg(value_parser = size, help_heading = "Limits")]
    max_bytes_in_flight: u32,
    /// The most open connections
    #[arg(long, env = "PLIMSOLL_MAX_CONNECTIONS", value_name = "N", default_value = "2048")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000), help_heading = "Limits")]
    max_connections: u32,
    /// The time for a handshake and first headers, and for each body
    #[arg(long, env = "PLIMSOLL_READ_TIMEOUT", value_name = "TIME", default_value = "10s")]
    #[arg(value_parser = timeout, help_heading = "Limits")]
    read_timeout: Duration,
}

impl Args {
    pub fn limits(&self) -> Limits {
        Limits {
            body_bytes: self.max_body_size as usize,
            bytes_in_flight: self.max_bytes_in_flight as usize,
            connections: self.max_connections as usize,
            read_timeout: self.read_timeout,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Listen {
    host: Option<IpAddr>,
    port: u16,
}

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(port) = text.trim_start_matches(':').parse() {
            return Ok(Self { host: None, port });
        }
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>();
        let address =
            address.map_err(|_| "expected a port, or an address such as 127.0.0.1:8443")?;
        Ok(Self { host: Some(address.ip()), port: address.port() })
    }
}

impl Listen {
    /// With no host, a standalone webhook listens on loopback, and one in a cluster everywhere.
    pub fn bind(self, standalone: bool) -> anyhow::Result<TcpListener> {
        let on = |host: IpAddr| {
            let address = SocketAddr::new(host, self.port);
            listen(address).with_context(|| format!("cannot listen on {address}"))
        };
        match self.host {
            Some(host) => on(host),
            None if standalone => on(Ipv4Addr::LOCALHOST.into()),
            // This takes IPv4 too, where the kernel has IPv6 at all.
            None => on(Ipv6Addr::UNSPECIFIED.into()).or_else(|_| on(Ipv4Addr::UNSPECIFIED.into())),
        }
    }
}

/// The standard backlog of 128 would drop connections in a large rollout.
fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4_096)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<jiff::Span>().ok();
    let signed =
        span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let plain = text.parse().ok().map(Duration::from_secs);
    let time = plain
        .or_else(|| signed?.try_into().ok())
        .ok_or("expected a time such as 500ms, 10s, 12h or 30d")?;
    Some(time)
        .filter(|time| *time <= Duration::from_hours(24 * 36_500))
        .ok_or("that is more than 100 years")
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or("must be more than zero")
}

fn size(text: &str) -> Result<u32, &'static str> {
    let quantity = text.trim_end_matches('B').parse::<Quantity>().ok();
    let bytes = quantity.and_then(Quantity::whole).and_then(|bytes| bytes.try_into().ok());
    bytes
        .filter(|bytes| *bytes > 0)
        .ok_or("expected a size above 0 and under 4Gi, such as 65536 or 8Mi")
}

fn mode(text: &str) -> Result<Mode, &'static str> {
    Mode::named(text).ok_or("expected enforce, warn or off")
}
