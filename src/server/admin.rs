//! `/livez`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use super::Server;
use crate::metrics;

pub const CONNECTIONS: usize = 128;

pub fn router(server: Arc<Server>) -> Router {
    let metrics = async |State(server): State<Arc<Server>>| {
        ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], server.metrics.encode())
    };
    Router::new()
        .route("/livez", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(server)
}

/// An API server that is away is no obstacle: we answer from the last snapshot.
async fn ready(State(server): State<Arc<Server>>) -> (StatusCode, String) {
    let leaving = server.leaving.is_cancelled().then(|| "shutting down".to_owned());
    let obstacle = leaving
        .or_else(|| server.source.pending().map(|what| format!("still reading {what}")))
        .or_else(|| server.serving.obstacle().map(str::to_owned));
    match obstacle {
        Some(obstacle) => (StatusCode::SERVICE_UNAVAILABLE, obstacle + "\n"),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}
