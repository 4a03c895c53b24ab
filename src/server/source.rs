//! Where a request gets its facts: from files read at start-up, or from a cluster.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use crate::admission::Snapshot;
use crate::cluster::{ClusterError, Mirror};
use crate::inject::{Cause, Unmet};
use crate::model::metadata::Metadata;
use crate::model::namespace::Namespace;
use crate::model::owner::Owner;

pub enum Source {
    Fixed { snapshot: Arc<Snapshot>, namespaces: HashMap<String, Arc<Namespace>> },
    Cluster(Arc<Mirror>),
}

impl Source {
    pub(super) fn pending(&self) -> Option<&'static str> {
        match self {
            Self::Fixed { .. } => None,
            Self::Cluster(mirror) => mirror.pending(),
        }
    }

    pub(super) fn snapshot(&self) -> Arc<Snapshot> {
        match self {
            Self::Fixed { snapshot, .. } => snapshot.clone(),
            Self::Cluster(mirror) => mirror.snapshot(),
        }
    }

    pub(super) async fn namespace(
        &self,
        name: &str,
        deadline: Instant,
    ) -> Result<Arc<Namespace>, ClusterError> {
        match self {
            Self::Fixed { namespaces, .. } => {
                Ok(namespaces.get(name).cloned().unwrap_or_else(|| Namespace::named(name).into()))
            }
            Self::Cluster(mirror) => mirror.namespace(name, deadline).await,
        }
    }

    pub(super) async fn owner(
        &self,
        pod: &Metadata,
        namespace: &str,
        deadline: Instant,
    ) -> Result<Owner, ClusterError> {
        match self {
            Self::Fixed { .. } => Ok(Owner::infer(pod)),
            Self::Cluster(mirror) => mirror.owner(pod, namespace, deadline).await,
        }
    }

    /// Whether a refusal came of a snapshot that was a moment too old, and a newer one is there.
    pub(super) async fn has_caught_up(&self, refusal: Option<&Unmet>, deadline: Instant) -> bool {
        match (self, refusal) {
            (Self::Cluster(mirror), Some(unmet))
                if unmet.cause == Cause::Missing && Instant::now() < deadline =>
            {
                mirror.template_arrives(&unmet.template, deadline).await
            }
            _ => false,
        }
    }
}
