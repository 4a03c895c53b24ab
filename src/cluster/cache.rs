//! Keeps what we need of one resource in memory, through a watch.

use std::collections::HashMap;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use futures::StreamExt;
use kube::core::{ApiResource, DynamicResourceScope};
use kube::runtime::watcher::{self, Event};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use serde::de::DeserializeOwned;

use super::Connection;
use super::resources::Resource;
use crate::metrics::Metrics;

/// A page is held whole while it is read.
const PAGE_SIZE: u32 = 250;
/// kube's own back-off grows to 30 s, for all of which we would decide on old facts.
const PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(3));

pub trait Watchable:
    kube::Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + 'static
{
}

impl<K> Watchable for K where
    K: kube::Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + 'static
{
}

pub struct Cache<V> {
    pub resource: Resource,
    /// The namespace and name, where just one object is of interest.
    only: Option<(Option<String>, String)>,
    entries: RwLock<HashMap<String, V>>,
    synced: Gauge,
    errors: Counter,
}

impl<V> Cache<V> {
    pub fn new(resource: Resource, metrics: &Metrics) -> Self {
        let (synced, errors) = metrics.cache(resource.plural);
        Self { resource, only: None, entries: RwLock::default(), synced, errors }
    }

    /// Watches one object, which RBAC can then grant by name.
    #[must_use]
    pub fn only(self, namespace: Option<&str>, name: &str) -> Self {
        Self { only: Some((namespace.map(str::to_owned), name.to_owned())), ..self }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, HashMap<String, V>> {
        self.entries.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The resource's name, until the cache has been filled for the first time.
    pub fn pending(&self) -> Option<&'static str> {
        (self.synced.get() == 0).then_some(self.resource.plural)
    }

    /// Runs for ever. `entry` gives an object's key and what to keep of it; `changed` is called
    /// after each change. While the API server is away, the last entries stay.
    pub async fn follow<K: Watchable>(
        &self,
        connection: &Connection,
        entry: impl Fn(K) -> (String, V),
        changed: impl Fn(),
    ) {
        let mut config = watcher::Config::default().page_size(PAGE_SIZE);
        config.field_selector = self.only.as_ref().map(|(_, name)| format!("metadata.name={name}"));
        let namespace = self.only.as_ref().and_then(|(namespace, _)| namespace.as_deref());
        let mut events =
            pin!(watcher::watcher(self.resource.api::<K>(connection, namespace), config));
        let write = || self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let (mut listed, mut pause) = (HashMap::new(), PAUSES.0);
        let mut reported = String::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Init) => listed = HashMap::new(),
                Ok(Event::InitApply(object)) => listed.extend([entry(object)]),
                Ok(Event::InitDone) => {
                    let old = std::mem::replace(&mut *write(), std::mem::take(&mut listed));
                    drop(old);
                    changed();
                    self.synced.set(1);
                    (pause, reported) = (PAUSES.0, String::new());
                }
                Ok(Event::Apply(object)) => {
                    let (key, value) = entry(object);
                    write().insert(key, value);
                    changed();
                    (pause, reported) = (PAUSES.0, String::new());
                }
                Ok(Event::Delete(object)) => {
                    let (key, _) = entry(object);
                    write().remove(&key);
                    changed();
                }
                // The watch's position has expired. That is routine, and a new list follows.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                Err(error) => {
                    self.errors.inc();
                    let error = describe(connection, error);
                    if error != reported {
                        tracing::warn!(
                            resource = self.resource.plural,
                            error,
                            "cannot watch; retrying"
                        );
                        reported = error;
                    }
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(PAUSES.1);
                }
            }
        }
    }
}

fn describe(connection: &Connection, error: watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => connection.error(error).to_string(),
        other => other.to_string(),
    }
}
