//! The workload that a pod belongs to: the Deployment, not its ReplicaSet.

use std::ops::Deref;

use super::metadata::{Metadata, OwnerReference, StringMap};
use super::names;
use super::workload::{Kind, Workload};

const BOOKKEEPING: [&str; 2] = ["deployment.kubernetes.io/", "kubectl.kubernetes.io/"];
/// The longest value with which another injector's annotation on a workload can ask.
const LONGEST_FOREIGN_VALUE: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    /// The annotations on the workload's own metadata.
    pub annotations: StringMap,
}

/// What a look-up of one owner gave.
pub enum Lookup<T> {
    Found(T),
    /// It was deleted, or never existed.
    Gone,
    /// It is not in the cache, and may be too new for it.
    Unknown,
}

impl Owner {
    /// The owner of the pods that an object makes. For a Pod it is a guess: see [`Owner::infer`].
    pub fn of(workload: &Workload) -> Self {
        if workload.kind == Kind::Pod {
            return Self::infer(&workload.pod.metadata);
        }
        let own = workload.metadata();
        let job = workload.job_metadata.iter().flat_map(|job| job.annotations.iter());
        Self {
            kind: workload.kind.name().to_owned(),
            name: own.display_name().to_owned(),
            annotations: own.annotations.iter().chain(job).collect(),
        }
    }

    /// Tells the owner from the pod alone, by the names that controllers give what they make.
    pub fn infer(pod: &Metadata) -> Self {
        let Some(reference) = pod.controller() else {
            return Self::bare("Pod", pod.display_name());
        };
        match (Kind::of_owner(reference), reference.name.rsplit_once('-')) {
            (Some(Kind::ReplicaSet), Some((name, hash)))
                if pod.labels.get("pod-template-hash") == Some(hash) =>
            {
                Self::bare("Deployment", name)
            }
            (Some(Kind::Job), Some((name, minute))) if is_scheduled_minute(minute) => {
                Self::bare("CronJob", name)
            }
            _ => Self::bare(&reference.kind, &reference.name),
        }
    }

    /// Walks from a pod up to its workload.
    ///
    /// # Errors
    /// Gives the reference for which `find` answered [`Lookup::Unknown`].
    pub fn resolve<T: Deref<Target = Metadata>>(
        pod: &Metadata,
        mut find: impl FnMut(Kind, &OwnerReference) -> Lookup<T>,
    ) -> Result<Self, (Kind, OwnerReference)> {
        let mut look_up = |kind, reference: &OwnerReference| match find(kind, reference) {
            Lookup::Found(metadata) => Ok(Some(metadata)),
            Lookup::Gone => Ok(None),
            Lookup::Unknown => Err((kind, reference.clone())),
        };
        let known = pod.controller().and_then(|first| Some((Kind::of_owner(first)?, first)));
        let Some((kind, reference)) = known.filter(|(kind, _)| *kind != Kind::Pod) else {
            return Ok(Self::infer(pod));
        };
        let Some(first) = look_up(kind, reference)? else {
            return Ok(Self::infer(pod));
        };

        let mut owner = Self::bare(&reference.kind, &reference.name);
        let parent = first.controller();
        match (kind, parent.map(|parent| (Kind::of_owner(parent), parent))) {
            (Kind::ReplicaSet, Some((Some(above @ Kind::Deployment), parent)))
            | (Kind::Job, Some((Some(above @ Kind::CronJob), parent))) => {
                let top = look_up(above, parent)?;
                let from_top = top.iter().flat_map(|top| top.annotations.iter());
                // A ReplicaSet keeps its copy of an annotation that its Deployment has lost.
                let from_job = first.annotations.iter().filter(|_| kind == Kind::Job);
                owner = Self::bare(&parent.kind, &parent.name);
                owner.annotations = from_top.chain(from_job).collect();
            }
            (_, parent) => {
                // Another project's take on a Deployment, such as a Rollout.
                if let (Kind::ReplicaSet, Some((_, parent))) = (kind, parent) {
                    owner = Self::bare(&parent.kind, &parent.name);
                }
                owner.annotations = first.annotations.clone();
            }
        }
        Ok(owner)
    }

    /// All that [`Owner::resolve`] needs of a workload: its controller, and the annotations that
    /// could be requests. A cache holds one of these for every workload of a cluster.
    pub fn essence(workload: &Metadata) -> Metadata {
        let controller = workload.controller().cloned();
        let is_copy = controller.as_ref().and_then(Kind::of_owner) == Some(Kind::Deployment);
        let may_ask = |(key, value): &(&str, &str)| {
            !is_copy
                && !BOOKKEEPING.iter().any(|prefix| key.starts_with(prefix))
                && (value.len() <= LONGEST_FOREIGN_VALUE || key.contains(names::GROUP))
        };
        Metadata {
            namespace: workload.namespace.clone(),
            annotations: workload.annotations.iter().filter(may_ask).collect(),
            owner_references: Vec::from_iter(controller),
            ..Metadata::default()
        }
    }

    fn bare(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), annotations: StringMap::default() }
    }
}

/// A CronJob ends its Jobs' names with the minute since 1970. These are the years 2019 to 2046,
/// which leaves out a date such as 20260101.
fn is_scheduled_minute(suffix: &str) -> bool {
    suffix.parse::<u32>().is_ok_and(|minute| (26_000_000..40_000_000).contains(&minute))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn owned_by(kind: &str, name: &str, note: &str) -> Metadata {
        let api_version = match kind {
            "Job" | "CronJob" => "batch/v1",
            "Rollout" | "Cluster" => "example.com/v1",
            _ => "apps/v1",
        };
        let reference =
            json!({"apiVersion": api_version, "kind": kind, "name": name, "controller": true});
        let metadata = json!({
            "labels": {"pod-template-hash": "7d9c"},
            "annotations": {note: note},
            "ownerReferences": [reference],
        });
        serde_json::from_value(metadata).unwrap()
    }

    fn shown(owner: &Owner) -> String {
        let notes: Vec<_> = owner.annotations.iter().map(|(key, _)| key).collect();
        format!("{}/{} {}", owner.kind, owner.name, notes.join(","))
    }

    #[test]
    fn infers_the_workload_from_names() {
        for (kind, name, expected) in [
            ("ReplicaSet", "web-app-7d9c", "Deployment/web-app "),
            ("ReplicaSet", "web-app", "ReplicaSet/web-app "),
            ("Job", "nightly-29500000", "CronJob/nightly "),
            ("Job", "migrate-20260101", "Job/migrate-20260101 "),
            ("StatefulSet", "db-7d9c", "StatefulSet/db-7d9c "),
        ] {
            assert_eq!(shown(&Owner::infer(&owned_by(kind, name, ""))), expected);
        }
    }

    #[test]
    fn walks_to_the_workload_and_no_further() {
        for (first, second, expected) in [
            ("ReplicaSet", "Deployment", "Deployment/second top"),
            ("ReplicaSet", "Rollout", "Rollout/second middle"),
            ("Job", "CronJob", "CronJob/second middle,top"),
            ("StatefulSet", "Cluster", "StatefulSet/first middle"),
        ] {
            let find = |_, reference: &OwnerReference| match reference.name.as_str() {
                "first" => Lookup::Found(Box::new(owned_by(second, "second", "middle"))),
                _ => Lookup::Found(Box::new(owned_by("Cluster", "third", "top"))),
            };
            let owner = Owner::resolve(&owned_by(first, "first", "pod"), find).unwrap();
            assert_eq!(shown(&owner), expected);
        }
    }

    #[test]
    fn names_the_owner_that_is_not_cached() {
        let pod = owned_by("DaemonSet", "agent", "");
        let missing = Owner::resolve::<Box<Metadata>>(&pod, |_, _| Lookup::Unknown).unwrap_err();
        assert_eq!((missing.0, missing.1.name.as_str()), (Kind::DaemonSet, "agent"));
    }
}
