use crate::gate::repair::NewProbe;
use crate::gate::rule::{Fault, Rule};
use crate::gate::survey::{Member, Survey};
use crate::model::probe::ProbeKind::{Liveness, Readiness};

pub const RULE: Rule = Rule {
    id: "liveness-without-readiness",
    summary: "A container has a liveness probe, and no startup or readiness probe that can fail.",
    default: "deny or warn",
    finds: "
A container whose health is only ever checked in order to restart it. Batch pods are left out.
`check --fix` adds a readiness probe with the same handler.",
    effect: "
Liveness has no part in readiness. The container is Ready as soon as its process exists, so a
rollout sends it requests, and stops the old pods, while it is still starting.",
    action: "
Deny if the container serves and none of the pod's own containers has a gate. Warn otherwise, or
if a postStart hook or `readinessGates` may be the author's gate.",
    bad: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  livenessProbe:
    httpGet: {path: /alive, port: http}",
    good: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  livenessProbe:
    httpGet: {path: /alive, port: http}
  readinessProbe:
    httpGet: {path: /ready, port: http}",
    check,
};

fn check(survey: &Survey, member: &Member, faults: &mut Vec<Fault>) {
    let Some(liveness) = member.probe(Liveness) else { return };
    if member.has_gate() || survey.pod.spec.is_batch() {
        return;
    }
    let lacks = if member.probe(Readiness).is_some() { " that can fail" } else { "" };
    let repair = NewProbe::new(member, Readiness, Some(liveness));
    let fault = Fault::new(
        format!(
            "has a livenessProbe but no readinessProbe{lacks}: it is Ready as soon as its \
             process starts"
        ),
        format!("Give it a readiness probe:\n{}", repair.yaml),
    );
    let fault = fault.in_probe(Liveness).deny_if(member.serves && !survey.has_own_gate);
    faults.push(fault.excused_if(survey.excuses_pod(member)).fixed_by(repair.fix));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::testing::{assert_finds, finding};
    use crate::model::finding::Fix;

    #[test]
    fn denies_only_a_server_that_nothing_holds_back() {
        assert_finds(
            &RULE,
            &[
                ("deny app", "SERVES, LIVENESS: ASKS"),
                ("deny app", "SERVES, LIVENESS: ASKS, READINESS: CONSTANT"),
                (
                    "deny app",
                    "containers: [{name: app, SERVES, LIVENESS: ASKS}, {name: b, READINESS: SWALLOWS}]",
                ),
                (
                    "deny app",
                    "initContainers: [{name: b, NATIVE, READINESS: ASKS}], containers: [{name: app, SERVES, LIVENESS: ASKS}]",
                ),
                (
                    "deny b",
                    "initContainers: [{name: b, NATIVE, SERVES, LIVENESS: ASKS}], containers: [{name: app}]",
                ),
                ("warn app", "LIVENESS: ASKS"),
                ("warn app", "ports: [{name: http-metrics, containerPort: 1}], LIVENESS: ASKS"),
                ("warn app", "ports: [{containerPort: 53, protocol: UDP}], LIVENESS: ASKS"),
                ("warn app", "ports: [{containerPort: 1, protocol: SCTP}], LIVENESS: ASKS"),
                (
                    "warn app",
                    "containers: [{name: app, SERVES, LIVENESS: ASKS}, {name: b, READINESS: ASKS}]",
                ),
                (
                    "warn app",
                    "containers: [{name: app, SERVES, LIVENESS: ASKS}, {name: b, POST_START}]",
                ),
                ("warn app", "SERVES, LIVENESS: ASKS, POST_START"),
                ("warn app", "GATED, containers: [{name: app, SERVES, LIVENESS: ASKS}]"),
                ("", "SERVES, LIVENESS: ASKS, STARTUP: ASKS"),
                ("", "restartPolicy: OnFailure, containers: [{name: app, SERVES, LIVENESS: ASKS}]"),
            ],
        );
    }

    #[test]
    fn offers_a_fix_only_where_a_copy_mends_it() {
        let fix = |text| finding(&RULE, text).fix;
        assert_eq!(fix("LIVENESS: ASKS"), Some(Fix { copy: Liveness, add: Readiness }));
        assert_eq!(fix("LIVENESS: SWALLOWS"), None);
        assert_eq!(fix("LIVENESS: {exec: {command: [sh, -c, appctl, up]}}"), None);
    }
}
