//! Compares what runs in a cluster with what the engine would decide today.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::admission::{self, Change, Snapshot};
use crate::inject::{Outcome, Template, record};
use crate::model::finding::Action;
use crate::model::metadata::{Metadata, OwnerReference};
use crate::model::names;
use crate::model::namespace::Namespace;
use crate::model::owner::{Lookup, Owner};
use crate::model::pod::Pod;
use crate::model::policy::Mode;
use crate::model::workload::{Kind, Workload};

/// Takes every workload, and then every pod. It keeps neither whole.
pub struct Audit {
    snapshot: Snapshot,
    namespaces: HashMap<String, Namespace>,
    owners: HashMap<String, Metadata>,
    rows: BTreeMap<Identity, Row>,
    pods: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Identity {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

#[derive(Default)]
struct Row {
    denials: Vec<Denial>,
    stranded: Option<String>,
    drift: BTreeMap<(String, Drift, Option<String>), Vec<String>>,
    /// Whether `kubectl rollout restart` would give it pods that are injected anew.
    restarts: bool,
}

#[derive(Debug, Serialize)]
pub struct Denial {
    pub rule: &'static str,
    pub container: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Drift {
    Missing,
    Stale,
    Unwanted,
    /// Its namespace or a selector asks for a template that a new pod could not get.
    Unmet,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub pods: usize,
    /// Only those with something to report.
    pub workloads: Vec<Entry>,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub identity: Identity,
    pub denials: Vec<Denial>,
    /// Why its next pod would be refused.
    pub stranded: Option<String>,
    pub sidecars: Vec<Sidecar>,
    /// The command that would mend its sidecars.
    pub restart: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Sidecar {
    pub template: String,
    pub state: Drift,
    pub detail: Option<String>,
    pub pods: Vec<String>,
}

impl Audit {
    pub fn new(snapshot: Snapshot, namespaces: impl IntoIterator<Item = Namespace>) -> Self {
        let namespaces =
            namespaces.into_iter().map(|namespace| (namespace.name.clone(), namespace));
        Self {
            snapshot,
            namespaces: namespaces.collect(),
            owners: HashMap::new(),
            rows: BTreeMap::new(),
            pods: 0,
        }
    }

    /// `rolls` is false for one that is paused, or replaces its pods only when they are deleted.
    pub fn add_workload(&mut self, uid: &str, workload: &Workload, rolls: bool) {
        let own = workload.metadata();
        self.owners.insert(uid.to_owned(), Owner::essence(own));
        let made_by_another = own.controller().is_some_and(|owner| Kind::of_owner(owner).is_some());
        if made_by_another || self.snapshot.excludes(&own.namespace) {
            return;
        }
        let namespace = self.namespace(&own.namespace);
        let stranded = admission::foresee(&self.snapshot, workload, &namespace).refusal;
        let row = Row {
            denials: self.denials(workload, namespace),
            stranded: stranded.map(|unmet| unmet.to_string()),
            // A pod template that holds the output of `plimsoll inject` keeps its old sidecars.
            restarts: rolls
                && matches!(workload.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet)
                && record::entries(&workload.pod).next().is_none(),
            ..Row::default()
        };
        // A ReplicaSet of another project's kind is reported under that kind, through its pods.
        if workload.kind != Kind::ReplicaSet || own.controller().is_none() {
            self.rows.insert(identity(&own.namespace, &Owner::of(workload)), row);
        }
    }

    /// `pod` is a workload of kind Pod that is neither finished nor being deleted.
    pub fn add_pod(&mut self, workload: &Workload) {
        let pod = &workload.pod;
        if !self.snapshot.injects_into(pod, &pod.metadata.namespace) {
            return;
        }
        self.pods += 1;
        let namespace = self.namespace(&pod.metadata.namespace);
        let find = |_, reference: &OwnerReference| {
            self.owners.get(&reference.uid).map_or(Lookup::Gone, Lookup::Found)
        };
        let owner = Owner::resolve(&pod.metadata, find).unwrap_or_default();
        let key = identity(&namespace.name, &owner);
        let outcome = admission::mutate(&self.snapshot, pod, &owner, &namespace);
        let unwanted = record::entries(pod)
            .filter(|(name, _)| {
                outcome.refusal.is_none()
                    && !self.still_wants(name, pod, &owner, &namespace, &outcome)
            })
            .map(|(name, _)| (name.to_owned(), Drift::Unwanted, None));
        let found: Vec<_> = drift(pod, &outcome).chain(unwanted).collect();
        let denials = self.denials(workload, namespace.clone());

        let is_listed = self.rows.contains_key(&key);
        let row = self.rows.entry(key).or_default();
        for problem in found {
            row.drift.entry(problem).or_default().push(pod.metadata.name.clone());
        }
        row.denials.extend(denials);
        // A listed workload's next pod comes from its template, not from this pod.
        if !is_listed {
            row.stranded = outcome.refusal.map(|unmet| unmet.to_string());
        }
    }

    pub fn finish(self) -> Report {
        let entries = self.rows.into_iter().map(|(identity, row)| {
            let sidecar =
                |((template, state, detail), pods)| Sidecar { template, state, detail, pods };
            let sidecars: Vec<_> = row.drift.into_iter().map(sidecar).collect();
            // A restart must not cost a pod a sidecar that it has and can't get again.
            let mends = !sidecars.is_empty()
                && sidecars.iter().all(|sidecar| sidecar.state != Drift::Unmet)
                && row.stranded.is_none()
                && row.restarts;
            let Identity { namespace, kind, name } = &identity;
            let restart = mends.then(|| {
                format!("kubectl rollout restart {}/{name} -n {namespace}", kind.to_lowercase())
            });
            Entry { identity, denials: row.denials, stranded: row.stranded, sidecars, restart }
        });
        let is_news = |entry: &Entry| {
            !entry.denials.is_empty() || entry.stranded.is_some() || !entry.sidecars.is_empty()
        };
        Report { pods: self.pods, workloads: entries.filter(is_news).collect() }
    }

    fn namespace(&self, name: &str) -> Namespace {
        self.namespaces.get(name).cloned().unwrap_or_else(|| Namespace::named(name))
    }

    /// Warn mode is judged as if it enforced: that is what someone about to enforce wants to know.
    fn denials(&self, workload: &Workload, mut namespace: Namespace) -> Vec<Denial> {
        let mode = namespace
            .labels
            .get(names::GATE)
            .and_then(Mode::named)
            .unwrap_or(self.snapshot.policy.mode());
        // What a controller or an operator makes is never denied.
        if mode == Mode::Off || workload.metadata().controller().is_some() {
            return Vec::new();
        }
        namespace.labels.insert(names::GATE.to_owned(), "enforce".to_owned());
        let verdict = admission::judge(
            &self.snapshot,
            Change { workload, old: None, namespace: &namespace, user: None },
        );
        let denials = verdict.findings.into_iter().filter(|finding| finding.action == Action::Deny);
        denials
            .map(|found| Denial {
                rule: found.rule,
                container: found.container,
                message: found.message,
            })
            .collect()
    }

    /// Also true where the record is a mere claim, and there is nothing to take out.
    fn still_wants(
        &self,
        name: &str,
        pod: &Pod,
        owner: &Owner,
        namespace: &Namespace,
        outcome: &Outcome,
    ) -> bool {
        let wants = |outcome: &Outcome| {
            outcome.injected.iter().chain(&outcome.present).any(|template| template.name == name)
                || outcome.unmet.iter().any(|unmet| unmet.template == name)
        };
        wants(outcome)
            || self.snapshot.catalog.get(name).is_some_and(|template| {
                // A template may select the pods that lack a label which it adds.
                let mut before = pod.clone();
                let own = pod
                    .metadata
                    .labels
                    .iter()
                    .filter(|(key, _)| !template.spec.labels.contains_key(*key));
                before.metadata.labels = own.collect();
                let is_claim = record::hash(pod, name) == Some(&template.hash)
                    && !has_containers(pod, template);
                is_claim || wants(&admission::mutate(&self.snapshot, &before, owner, namespace))
            })
    }
}

fn drift<'a>(
    pod: &'a Pod,
    outcome: &'a Outcome,
) -> impl Iterator<Item = (String, Drift, Option<String>)> + 'a {
    let state = move |template: &Template| match record::hash(pod, &template.name) {
        Some(hash) if hash != template.hash => Some(Drift::Stale),
        Some(_) if has_containers(pod, template) => None,
        _ => Some(Drift::Missing),
    };
    let injected =
        outcome.injected.iter().filter_map(move |t| Some((t.name.clone(), state(t)?, None)));
    let present = outcome.present.iter().filter(move |t| state(t) == Some(Drift::Stale));
    let unmet = outcome
        .unmet
        .iter()
        .map(|unmet| (unmet.template.clone(), Drift::Unmet, Some(unmet.detail.clone())));
    injected.chain(present.map(|t| (t.name.clone(), Drift::Stale, None))).chain(unmet)
}

fn has_containers(pod: &Pod, template: &Template) -> bool {
    template.containers.iter().all(|ours| pod.spec.container(&ours.name).is_some())
}

fn identity(namespace: &str, owner: &Owner) -> Identity {
    Identity { namespace: namespace.to_owned(), kind: owner.kind.clone(), name: owner.name.clone() }
}

#[cfg(test)]
mod tests;
