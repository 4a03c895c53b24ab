//! Reads request bodies within the limits of size, time and memory.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::EXPECT;
use http_body_util::BodyExt;
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Limits;
use super::routes::Failure;

/// Up to this many bytes, a body waits for nothing. Nearly every review is smaller.
const ORDINARY: usize = 64 * 1024;

pub struct Budget {
    limits: Limits,
    /// One permit for each KiB that large bodies may hold.
    room: Arc<Semaphore>,
    turn: Arc<Mutex<()>>,
}

pub struct Received {
    pub bytes: Bytes,
    share: Option<OwnedSemaphorePermit>,
}

impl Received {
    pub fn is_large(&self) -> bool {
        self.share.is_some()
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        let room = kibibytes(limits.bytes_in_flight.max(limits.body_bytes));
        Self { limits, room: Arc::new(Semaphore::new(room as usize)), turn: Arc::default() }
    }

    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.turn.clone().lock_owned().await
    }

    pub async fn receive(&self, request: Request) -> Result<Received, Failure> {
        let awaits_consent = request.headers().contains_key(EXPECT);
        let mut body = request.into_body();
        let time = self.limits.read_timeout;
        match timeout(time, self.read(&mut body)).await {
            Ok(Ok(Some(received))) => Ok(received),
            Ok(Ok(None)) => {
                // Closing on a client that is still sending would reset it before it reads why.
                if !awaits_consent {
                    tokio::spawn(timeout(time, async move {
                        while let Some(Ok(_)) = body.frame().await {}
                    }));
                }
                let message = format!(
                    "the body is larger than the limit of {} bytes",
                    self.limits.body_bytes
                );
                Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message))
            }
            Ok(Err(error)) => {
                Err(Failure::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))
            }
            Err(_) => Err(Failure::new(
                StatusCode::REQUEST_TIMEOUT,
                format!("the body was not read within {time:?}"),
            )),
        }
    }

    /// `None` if it is too large.
    async fn read(&self, body: &mut Body) -> Result<Option<Received>, axum::Error> {
        let limit = self.limits.body_bytes;
        let declared =
            body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        if declared.is_some_and(|size| size > limit) {
            return Ok(None);
        }
        let (mut bytes, mut share) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame?.into_data() else { continue };
            let length = bytes.len() + data.len();
            if length > limit {
                return Ok(None);
            }
            if bytes.is_empty() && declared == Some(length) && length <= ORDINARY {
                return Ok(Some(Received { bytes: data, share }));
            }
            // A body takes its whole share at once, so that two can't each hold half of what
            // both need. It takes it only now, so that a mere header holds nothing.
            if length > ORDINARY && share.is_none() {
                let most = declared.unwrap_or(limit);
                share = Some(
                    self.room
                        .clone()
                        .acquire_many_owned(kibibytes(most))
                        .await
                        .map_err(axum::Error::new)?,
                );
                bytes.reserve_exact(most - bytes.len());
            }
            bytes.extend_from_slice(&data);
        }
        Ok(Some(Received { bytes: bytes.into(), share }))
    }
}

fn kibibytes(bytes: usize) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}
