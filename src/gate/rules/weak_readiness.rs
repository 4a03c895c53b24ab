use crate::gate::ports::{self, Endpoint, Handler, Purpose};
use crate::gate::repair::{self, example_probe};
use crate::gate::rule::{Fault, Rule};
use crate::gate::survey::{Member, Survey};
use crate::model::probe::ProbeKind::{Liveness, Readiness};

pub const RULE: Rule = Rule {
    id: "weak-readiness",
    summary: "A readiness probe asks less than the container can answer.",
    default: "warn",
    finds: "
- A TCP readiness probe, where the liveness probe speaks HTTP or gRPC to the same port.
- A readiness probe on a port that is named for metrics, while another port serves.",
    effect: "
A TCP probe passes once the socket listens, which many servers do before they can answer. A
metrics listener is often up before the one that takes the traffic.",
    action: "Warn.",
    bad: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    tcpSocket: {port: http}
  livenessProbe:
    httpGet: {path: /alive, port: http}",
    good: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    httpGet: {path: /ready, port: http}
  livenessProbe:
    httpGet: {path: /alive, port: http}",
    check,
};

fn check(_: &Survey, member: &Member, faults: &mut Vec<Fault>) {
    let Some(readiness) = member.probe(Readiness).filter(|probe| !probe.leaves_pod) else { return };
    let Some(endpoint) = readiness.endpoint.as_ref().filter(|_| readiness.resolves()) else {
        return;
    };
    if let Some(fault) = only_connects(member, endpoint).or_else(|| on_metrics(member, endpoint)) {
        faults.push(fault.in_probe(Readiness).at(&[endpoint.handler.field()]));
    }
}

fn only_connects(member: &Member, readiness: &Endpoint) -> Option<Fault> {
    let liveness = member.probe(Liveness).filter(|probe| !probe.leaves_pod)?;
    let endpoint = liveness.endpoint.as_ref()?;
    if readiness.handler != Handler::Tcp
        || endpoint.handler == Handler::Tcp
        || endpoint.number != readiness.number
    {
        return None;
    }
    Some(Fault::new(
        "has a readinessProbe that only connects: it is Ready before it can answer a request",
        format!(
            "Send a request, as the livenessProbe does:\n  readinessProbe:\n    {}",
            repair::handler(liveness)?,
        ),
    ))
}

fn on_metrics(member: &Member, readiness: &Endpoint) -> Option<Fault> {
    let declared = &member.container.ports;
    // One number may be declared under two names.
    let mut probed = declared.iter().filter(|port| Some(port.container_port) == readiness.number);
    let is_metrics = probed.clone().any(|port| Purpose::of(&port.name) == Purpose::Metrics);
    (member.serves && is_metrics && !probed.any(ports::serves)).then(|| {
        Fault::new(
            "has a readinessProbe on its metrics port: it may be Ready before the port that serves",
            format!("Probe the port that takes the traffic:\n{}", example_probe(member, Readiness)),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::testing::assert_finds;

    #[test]
    fn finds_a_probe_that_asks_too_little() {
        assert_finds(
            &RULE,
            &[
                ("warn app", "SERVES, READINESS: {tcpSocket: {port: http}}, LIVENESS: ASKS"),
                (
                    "warn app",
                    "SERVES, READINESS: {tcpSocket: {port: http}}, LIVENESS: {grpc: {port: 8080}}",
                ),
                (
                    "warn app",
                    "ports: [{name: metrics, containerPort: 8080}, {name: web, containerPort: 1}], READINESS: ASKS",
                ),
                ("", "SERVES, READINESS: {tcpSocket: {port: http}}"),
                (
                    "",
                    "SERVES, READINESS: {tcpSocket: {port: http}}, LIVENESS: {httpGet: {port: 1}}",
                ),
                (
                    "",
                    "SERVES, READINESS: {tcpSocket: {port: http}}, LIVENESS: {tcpSocket: {port: 8080}}",
                ),
                (
                    "",
                    "ports: [{name: metrics, containerPort: 8080}, {name: pprof, containerPort: 1}], READINESS: ASKS",
                ),
                (
                    "",
                    "ports: [{name: health, containerPort: 8080}, {name: web, containerPort: 1}], READINESS: ASKS",
                ),
                (
                    "",
                    "ports: [{name: web, containerPort: 8080}, {name: metrics, containerPort: 1}], READINESS: ASKS",
                ),
                (
                    "",
                    "ports: [{name: metrics, containerPort: 8080}, {name: web, containerPort: 8080}], READINESS: ASKS",
                ),
            ],
        );
    }
}
