use crate::gate::repair::example_probe;
use crate::gate::rule::{Fault, Rule};
use crate::gate::survey::{Member, Survey};
use crate::model::probe::ProbeKind;

pub const RULE: Rule = Rule {
    id: "unprobed-server",
    summary: "A container serves, has no probe, and nothing else holds its pod back.",
    default: "warn",
    finds: "
A serving container with no probe at all, in a pod none of whose own containers has a gate. A
helper beside a probed app is fine. Batch pods are left out.",
    effect: "
The pod is Ready as soon as its processes exist, so a rollout sends requests to a port that is
not yet open.",
    action: "
Warn, since a server that starts at once does little harm this way. A policy that sets `deny`
still only warns if a postStart hook or `readinessGates` may be the author's gate.",
    bad: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]",
    good: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    httpGet: {path: /ready, port: http}",
    check,
};

fn check(survey: &Survey, member: &Member, faults: &mut Vec<Fault>) {
    let is_held_back =
        survey.has_own_gate || (member.is_native_sidecar() && member.has_post_start());
    if !member.serves
        || is_held_back
        || member.probes().next().is_some()
        || survey.pod.spec.is_batch()
    {
        return;
    }
    let fault = Fault::new(
        "serves but has no probe: it gets traffic as soon as its process starts",
        format!("Give it a readiness probe:\n{}", example_probe(member, ProbeKind::Readiness)),
    );
    faults.push(fault.excused_if(survey.excuses_pod(member)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::testing::assert_finds;

    #[test]
    fn finds_a_server_that_nothing_holds_back() {
        assert_finds(
            &RULE,
            &[
                ("warn app", "SERVES"),
                (
                    "warn app",
                    "ports: [{name: metrics, containerPort: 1}, {containerPort: 2, protocol: TCP}]",
                ),
                (
                    "warn app",
                    "initContainers: [{name: b, NATIVE, STARTUP: ASKS}], containers: [{name: app, SERVES}]",
                ),
                ("warn app", "containers: [{name: app, SERVES}, {name: b, READINESS: CONSTANT}]"),
                ("", "image: worker"),
                ("", "ports: [{name: pprof, containerPort: 6060}]"),
                ("", "SERVES, LIVENESS: ASKS"),
                ("", "containers: [{name: app, SERVES}, {name: b, READINESS: ASKS}]"),
                ("", "restartPolicy: Never, containers: [{name: app, SERVES}]"),
                (
                    "",
                    "initContainers: [{name: b, NATIVE, SERVES, POST_START}], containers: [{name: app}]",
                ),
                ("", "initContainers: [{name: b, SERVES}], containers: [{name: app}]"),
            ],
        );
    }
}
