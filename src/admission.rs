//! The one engine. The webhook, `check`, `inject` and `audit` all decide through these functions.

use std::sync::Arc;

use serde_json::Value;

use crate::gate::{self, Policy, Verdict};
use crate::inject::{self, Catalog, Cause, Outcome, Subject, Template, Unmet};
use crate::model::finding::{Action, Finding};
use crate::model::namespace::Namespace;
use crate::model::owner::Owner;
use crate::model::path::{FieldError, FieldPath};
use crate::model::pod::Pod;
use crate::model::policy::{Mode, ProbePolicySpec};
use crate::model::template::Scope;
use crate::model::user::UserInfo;
use crate::model::version::ClusterVersion;
use crate::model::workload::{Kind, Workload};
use crate::model::{names, resource};

/// The rule of a finding that a request for a template can't be met.
pub const UNMET_REQUEST: &str = "unmet-sidecar-request";
/// The rule of a finding that passes on one of the injector's other warnings.
pub const INJECTION_NOTICE: &str = "injection-notice";

/// All that a decision knows of the cluster as a whole.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub catalog: Arc<Catalog>,
    pub policy: Arc<Policy>,
    pub version: ClusterVersion,
    /// Namespaces that are never intercepted, beside `kube-system`.
    pub excluded: Arc<[String]>,
}

impl Snapshot {
    /// The webhook configurations leave these namespaces out too. This holds if they are edited.
    pub fn excludes(&self, namespace: &str) -> bool {
        namespace == "kube-system" || self.excluded.iter().any(|excluded| excluded == namespace)
    }

    /// Whether a pod may get sidecars at all.
    pub fn injects_into(&self, pod: &Pod, namespace: &str) -> bool {
        !self.excludes(namespace) && !pod.metadata.annotations.contains(names::MIRROR_POD)
    }
}

/// An object that is being created or updated.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub workload: &'a Workload,
    pub old: Option<&'a Workload>,
    pub namespace: &'a Namespace,
    pub user: Option<&'a UserInfo>,
}

/// What `/mutate` does to a new pod.
pub fn mutate<'a>(
    snapshot: &'a Snapshot,
    pod: &Pod,
    owner: &Owner,
    namespace: &Namespace,
) -> Outcome<'a> {
    if !snapshot.injects_into(pod, &namespace.name) {
        return Outcome::default();
    }
    inject::plan(&snapshot.catalog, &Subject::new(pod, owner, namespace, snapshot.version))
}

/// What `/mutate` would do to an object's pods.
pub fn preview<'a>(
    snapshot: &'a Snapshot,
    workload: &Workload,
    namespace: &Namespace,
) -> Outcome<'a> {
    mutate(snapshot, &workload.pod, &Owner::of(workload), namespace)
}

/// [`preview`] for a verdict alone. A template may read a label that only the controller will add,
/// so made-up values stand in for those, and the patch is not for use.
pub fn foresee<'a>(
    snapshot: &'a Snapshot,
    workload: &Workload,
    namespace: &Namespace,
) -> Outcome<'a> {
    let outcome = preview(snapshot, workload, namespace);
    if outcome.refusal.iter().chain(&outcome.unmet).all(|unmet| unmet.cause != Cause::Rendering) {
        return outcome;
    }
    let mut labelled = workload.clone();
    let added = workload.kind.controller_labels().iter().map(|key| (*key, "1"));
    labelled.pod.metadata.labels = added.chain(workload.pod.metadata.labels.iter()).collect();
    preview(snapshot, &labelled, namespace)
}

/// Each template's name, and why an object's pods would or wouldn't get it.
pub fn reasons<'a>(
    snapshot: &'a Snapshot,
    workload: &Workload,
    namespace: &Namespace,
    outcome: &Outcome,
) -> Vec<(&'a str, String)> {
    if !snapshot.injects_into(&workload.pod, &namespace.name) {
        let reason = "not injected: static pods and this namespace's pods are never intercepted";
        return snapshot.catalog.iter().map(|t| (t.name.as_str(), reason.to_owned())).collect();
    }
    let owner = Owner::of(workload);
    outcome.reasons(
        &snapshot.catalog,
        &Subject::new(&workload.pod, &owner, namespace, snapshot.version),
    )
}

/// What `/validate` says of an object, and the request that can't be met, if that denies it.
pub fn validate(snapshot: &Snapshot, change: Change) -> (Verdict, Option<Unmet>) {
    let Change { workload, old, namespace, user } = change;
    if snapshot.excludes(&namespace.name) || user.is_some_and(UserInfo::is_kubernetes_controller) {
        return (Verdict::default(), None);
    }
    let mut verdict = judge(snapshot, change);
    if workload.kind == Kind::Pod {
        return (verdict, None);
    }
    // Whoever applies a workload never sees what `/mutate` tells its controller, so say it now.
    let outcome = foresee(snapshot, workload, namespace);
    let denies = outcome.refusal.is_some()
        && old.is_none_or(|old| foresee(snapshot, old, namespace).refusal != outcome.refusal)
        && !user.is_some_and(|user| snapshot.policy.exempts("", Some(user)));
    let action = if denies { Action::Deny } else { Action::Warn };
    verdict.findings.extend(injection_findings(workload.kind, &outcome, action));
    (verdict, outcome.refusal.filter(|_| denies))
}

/// The gate alone.
pub fn judge(snapshot: &Snapshot, change: Change) -> Verdict {
    gate::judge(&gate::Case {
        workload: change.workload,
        old: change.old,
        is_ours: &|pod, container| snapshot.catalog.template_of(pod, container).is_some(),
        version: snapshot.version,
        policy: &snapshot.policy,
        namespace: &change.namespace.name,
        namespace_labels: &change.namespace.labels,
        user: change.user,
    })
}

/// What a cluster would say of a new object, with paths into the object as it was written.
///
/// With no templates, requests are not judged: the cluster may have what they ask for. In a
/// namespace that is never intercepted, faults are still shown, as warnings.
pub fn check(
    snapshot: &Snapshot,
    workload: &Workload,
    object: &Value,
    namespace: &Namespace,
) -> Verdict {
    let has_templates = snapshot.catalog.iter().next().is_some();
    let outcome =
        if has_templates { foresee(snapshot, workload, namespace) } else { Outcome::default() };
    // A cluster judges a Pod after injection, and a workload as it is.
    let injected = (workload.kind == Kind::Pod && !outcome.patch.is_empty()).then(|| {
        let mut object = object.clone();
        json_patch::patch(&mut object, &outcome.patch).ok()?;
        Workload::from_value(Kind::Pod, &object).ok()
    });
    let injected = injected.flatten();
    let judged = injected.as_ref().unwrap_or(workload);
    let mut verdict =
        judge(snapshot, Change { workload: judged, old: None, namespace, user: None });
    for finding in verdict.findings.iter_mut().chain(&mut verdict.waived) {
        if injected.is_some()
            && let Some((slot, _)) = workload.pod.spec.container(&finding.container)
        {
            finding.path = slot.path().join(&finding.path_in_container());
        }
        if snapshot.excludes(&namespace.name) {
            finding.action = Action::Warn;
        }
    }
    verdict.findings.extend(injection_findings(workload.kind, &outcome, Action::Deny));
    verdict
}

fn injection_findings(kind: Kind, outcome: &Outcome, refusal: Action) -> Vec<Finding> {
    let finding = |rule, action, path, message| Finding {
        rule,
        action,
        container: String::new(),
        probe: None,
        path,
        message,
        help: String::new(),
        fix: None,
    };
    let request = |unmet: &Unmet, action| {
        let annotation = |root: FieldPath, key: &String| {
            root.key("metadata").key("annotations").key(key.clone())
        };
        let path = match &unmet.annotation {
            Some((Scope::Pod, key)) => annotation(kind.pod_path(), key),
            Some((Scope::Workload, key)) => annotation(FieldPath::default(), key),
            Some((Scope::Namespace, _)) | None => kind.pod_path().key("spec"),
        };
        finding(UNMET_REQUEST, action, path, unmet.to_string())
    };
    let mut findings: Vec<_> =
        outcome.refusal.iter().map(|unmet| request(unmet, refusal)).collect();
    findings.extend(outcome.unmet.iter().map(|unmet| request(unmet, Action::Warn)));
    for warning in &outcome.warnings {
        if findings.iter().all(|finding| finding.message != *warning) {
            findings.push(finding(
                INJECTION_NOTICE,
                Action::Warn,
                kind.pod_path().key("spec"),
                warning.clone(),
            ));
        }
    }
    findings
}

/// Reads a `ProbePolicy` document.
pub fn read_policy(document: &Value) -> Result<Policy, FieldError> {
    let (name, _, spec) = resource::read::<ProbePolicySpec>(document)?;
    if name != names::POLICY_NAME {
        let message = format!("only the policy named \"{}\" is used", names::POLICY_NAME);
        return Err(FieldError::new(FieldPath::of(&["metadata", "name"]), message));
    }
    Policy::new(&spec)
}

/// Keeps what it can of a policy that a cluster has stored, and says what it left out. `mode`
/// holds where the policy sets none.
pub fn read_stored_policy(spec: Option<&Value>, mode: Mode) -> (Policy, Vec<FieldError>) {
    let document = serde_json::json!({"metadata": {"name": names::POLICY_NAME}, "spec": spec});
    match resource::read::<ProbePolicySpec>(&document) {
        Ok((_, written, spec)) if written.get("mode").is_some() => Policy::lenient(&spec),
        Ok((_, _, spec)) => Policy::lenient(&ProbePolicySpec { mode, ..spec }),
        // Its exemptions are lost, so any denial could be a wrong one.
        Err(error) => {
            let cautious = ProbePolicySpec { mode: Mode::Warn, ..ProbePolicySpec::default() };
            (Policy::lenient(&cautious).0, vec![error])
        }
    }
}

/// What `/validate` says of a `SidecarTemplate`. As with a workload, an update is denied only
/// for a fault that the old one didn't have.
pub fn validate_template(
    snapshot: &Snapshot,
    document: &Value,
    old: Option<&Value>,
) -> Result<Vec<Finding>, FieldError> {
    let lint = |document| {
        let template = Template::from_document(document)?;
        Ok::<_, FieldError>(inject::lint(&template, snapshot.version, &snapshot.policy))
    };
    let mut findings = lint(document)?;
    if let Some(Ok(old)) = old.map(lint) {
        gate::forgive_inherited(&mut findings, &old);
    }
    Ok(findings)
}
