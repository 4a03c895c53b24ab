use crate::gate::command::Outcome;
use crate::gate::repair::example_probe;
use crate::gate::rule::{Fault, Rule, effect_of_passing};
use crate::gate::survey::{Member, Survey};
use crate::model::probe::ProbeKind;

pub const RULE: Rule = Rule {
    id: "probe-checks-nothing",
    summary: "An exec probe is a constant.",
    default: "deny or warn",
    finds: "
A command that passes without asking the app anything: `true`, `exit 0`, `echo ok`, an empty
script, a `sleep` shorter than the probe's timeout, `cat /proc/1/status`.",
    effect: "
The probe passes the first time that it runs. The pod behaves as if it had none, though it
satisfies every tool that only asks whether a probe exists.",
    action: "
Deny if the container serves and has no gate. Warn otherwise: a constant on a helper is often
deliberate.",
    bad: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    exec:
      command: [sh, -c, exit 0]",
    good: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    httpGet: {path: /ready, port: http}",
    check,
};

fn check(survey: &Survey, member: &Member, faults: &mut Vec<Fault>) {
    for probe in member.probes().filter(|probe| probe.command.outcome == Outcome::Constant) {
        let (field, effect) = (probe.kind.field(), effect_of_passing(probe.kind));
        let fault = Fault::new(
            format!("has a {field} that checks nothing: {effect}"),
            format!("Ask the app instead:\n{}", example_probe(member, probe.kind)),
        );
        let fault = fault.in_command(probe.kind).deny_if(member.serves && !member.has_gate());
        // Liveness was never the gate, so what would be denied here is a missing probe.
        let is_excused = probe.kind == ProbeKind::Liveness && survey.excuses_pod(member);
        faults.push(fault.excused_if(is_excused));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::testing::assert_finds;

    #[test]
    fn denies_only_a_server_with_no_gate() {
        assert_finds(
            &RULE,
            &[
                ("deny app", "SERVES, READINESS: CONSTANT"),
                ("deny app", "SERVES, STARTUP: CONSTANT"),
                ("deny app", "SERVES, LIVENESS: CONSTANT"),
                (
                    "deny app",
                    "SERVES, READINESS: {exec: {command: [sleep, '2']}, timeoutSeconds: 5}",
                ),
                ("warn app", "READINESS: CONSTANT"),
                ("warn app", "SERVES, READINESS: ASKS, LIVENESS: CONSTANT"),
                ("warn app", "SERVES, LIVENESS: CONSTANT, POST_START"),
                ("", "SERVES, READINESS: {exec: {command: [sleep, '2']}}"),
                ("", "SERVES, READINESS: SWALLOWS"),
            ],
        );
    }
}
