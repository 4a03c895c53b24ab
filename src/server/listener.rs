//! Accepts connections, and sees that none holds its place for nothing.
//!
//! Only HTTP/1.1 is spoken, since that is all that an API server uses for a Service.

use std::io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Limits;

/// A connection that makes no request for one to two of these is closed. Go's client closes its
/// own after 90 s; if we were first, our close could cross its next request, and fail it.
const IDLE: Duration = Duration::from_secs(100);
/// How long a new connection has for its first request when room is short, or we are leaving.
const GRACE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(100);
/// The most bytes that are buffered for a connection, and so the most that headers may have.
const BUFFER: usize = 32 * 1024;

pub struct Listener {
    pub router: Router,
    /// With the count of failed handshakes.
    pub tls: Option<(TlsAcceptor, Counter)>,
    pub limits: Limits,
    pub open: Gauge,
    pub draining: CancellationToken,
}

impl Listener {
    pub async fn run(self, socket: TcpListener) {
        let (this, tasks) = (Arc::new(self), TaskTracker::new());
        let places = Arc::new(Semaphore::new(this.limits.connections));
        let crowded = Arc::new(Notify::new());
        let accept = async {
            let mut failing = false;
            loop {
                let Ok(Ok(place)) = timeout(PAUSE, places.clone().acquire_owned()).await else {
                    crowded.notify_waiters();
                    continue;
                };
                match socket.accept().await {
                    Ok((stream, _)) => {
                        failing = false;
                        let (this, crowded) = (this.clone(), crowded.clone());
                        tasks.spawn(async move {
                            this.open.inc();
                            this.attend(stream, &crowded).await;
                            this.open.dec();
                            drop(place);
                        });
                    }
                    // Most likely we are out of file descriptors.
                    Err(error) => {
                        if !std::mem::replace(&mut failing, true) {
                            tracing::error!(
                                error = error.to_string(),
                                "cannot accept a connection"
                            );
                        }
                        crowded.notify_waiters();
                        sleep(PAUSE).await;
                    }
                }
            }
        };
        this.draining.run_until_cancelled(accept).await;
        drop(socket);
        tasks.close();
        tasks.wait().await;
    }

    async fn attend(&self, stream: TcpStream, crowded: &Notify) {
        let requests = AtomicU64::new(0);
        let count = || requests.load(Ordering::Relaxed);
        let silence = async {
            let displaced = async {
                sleep(GRACE).await;
                tokio::select! {
                    () = crowded.notified() => {}
                    () = self.draining.cancelled() => {}
                }
            };
            let _ = timeout(self.limits.read_timeout, displaced).await;
            let mut seen = 0;
            while count() > seen {
                seen = count();
                sleep(IDLE).await;
            }
        };
        tokio::select! {
            biased;
            () = self.converse(stream, &requests) => {}
            () = silence => {}
        }
    }

    async fn converse(&self, stream: TcpStream, requests: &AtomicU64) {
        // Until it speaks, a connection costs no buffers.
        if stream.set_nodelay(true).is_err() || !matches!(stream.peek(&mut [0]).await, Ok(1)) {
            return;
        }
        let Some((tls, failures)) = &self.tls else {
            return Box::pin(self.serve(stream, requests)).await;
        };
        match Box::pin(tls.accept(stream)).await {
            Ok(stream) => Box::pin(self.serve(stream, requests)).await,
            // An API server drops a spare connection when another falls free first.
            Err(error) if matches!(error.kind(), UnexpectedEof | ConnectionReset | BrokenPipe) => {}
            Err(error) => {
                // One line for each would let anyone flood the log.
                if (failures.inc() + 1).is_power_of_two() {
                    tracing::warn!(
                        error = error.to_string(),
                        so_far = failures.get(),
                        "a TLS handshake failed"
                    );
                }
            }
        }
    }

    async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        requests: &AtomicU64,
    ) {
        let router = TowerToHyperService::new(self.router.clone());
        let counted = service_fn(|request| {
            requests.fetch_add(1, Ordering::Relaxed);
            router.call(request)
        });
        let mut builder = http1::Builder::new();
        builder
            .max_buf_size(BUFFER)
            .max_header_size(BUFFER)
            .auto_date_header(false)
            .header_read_timeout(None);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), counted));
        // Each connection has a token of its own, so that polling it takes no shared lock.
        let draining = self.draining.child_token();
        let leave = async {
            draining.cancelled().await;
            // A client that has only just connected is about to ask.
            if requests.load(Ordering::Relaxed) == 0 {
                sleep(GRACE).await;
            }
        };
        // A client that goes away is not our error.
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = leave => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}
