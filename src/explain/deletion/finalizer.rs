//! Finalizers keep the object, whatever has become of the containers.

use super::Times;
use super::cause::{Cause, CauseKind, Certainty, kubectl_beside};
use crate::explain::scene::Scene;

const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";
const FOREGROUND: &str = "foregroundDeletion";

pub fn cause(scene: &Scene, times: Times) -> Option<Cause> {
    let live = scene.live();
    let meta = &live.metadata;
    if meta.finalizers.is_empty() || times.removed {
        return None;
    }
    let mut evidence: Vec<_> = meta.finalizers.iter().map(|it| describe(scene, it)).collect();
    evidence.push(String::from(if times.is_released {
        "The grace is 0, so nothing else holds the object."
    } else {
        "The kubelet has not finished either, so removing finalizers would not be enough."
    }));
    let only = |name: &str| meta.finalizers.iter().all(|finalizer| finalizer == name);
    let job = scene.pod().metadata.controller().filter(|owner| owner.kind == "Job");
    let advice = if only(JOB_TRACKING) {
        "Check the Job, and that kube-controller-manager is running."
    } else if only(FOREGROUND) {
        "Find the objects that name this pod as a blocking owner, and see what holds them."
    } else {
        "Check that the finalizer's controller is running, and read its log."
    };
    let command = match job.filter(|_| only(JOB_TRACKING)) {
        Some(job) => kubectl_beside(scene, &["describe", "job", &job.name]),
        None => {
            kubectl_beside(scene, &["get", "pod", &meta.name, "-oyaml", "--show-managed-fields"])
        }
    };
    // The Job controller lets go when the pod ends: until then its finalizer is only a symptom.
    let is_symptom = only(JOB_TRACKING) && !times.is_released && !live.status.phase().is_terminal();
    Some(Cause {
        kind: CauseKind::Finalizer,
        certainty: if is_symptom { Certainty::Possible } else { Certainty::Certain },
        evidence,
        next: format!(
            "{advice} Removing a finalizer by hand skips the clean-up that it stands for."
        ),
        command: Some(command),
    })
}

fn describe(scene: &Scene, finalizer: &str) -> String {
    match (finalizer, scene.live().metadata.manager_of(finalizer)) {
        (JOB_TRACKING, _) => {
            format!("The finalizer {finalizer} stays until the Job controller has counted the pod.")
        }
        (FOREGROUND, _) => {
            format!("The finalizer {finalizer} stays until its dependents are gone.")
        }
        (_, Some(manager)) => format!("It has the finalizer {finalizer}, added by {manager}."),
        (_, None) => format!("It has the finalizer {finalizer}."),
    }
}
