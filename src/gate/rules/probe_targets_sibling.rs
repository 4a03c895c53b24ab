use crate::gate::repair::example_probe;
use crate::gate::rule::{Fault, Rule};
use crate::gate::survey::{Member, Origin, Probed, Survey};
use crate::model::text::quoted;

pub const RULE: Rule = Rule {
    id: "probe-targets-sibling",
    summary: "All of a container's gates dial a port that only another container declares.",
    default: "warn",
    finds: "
A container that is only ever probed through a sibling's port number. Probes that a service mesh
has rewritten to pass through its proxy are fine.",
    effect: "
All containers share the pod's address, so the sibling answers. This container is Ready when the
sibling is, whatever state it is in itself.",
    action: "Warn, since the sibling may be a proxy that passes the request on.",
    bad: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    httpGet: {path: /ready, port: 9000}
- name: front
  ports: [{name: front, containerPort: 9000}]",
    good: "
containers:
- name: app
  ports: [{name: http, containerPort: 8080}]
  readinessProbe:
    httpGet: {path: /ready, port: http}
- name: front
  ports: [{name: front, containerPort: 9000}]",
    check,
};

/// Where Istio's and Linkerd's proxies report their own health. No probe is rewritten to these.
const PROXY_HEALTH_PORTS: [i64; 2] = [15021, 4191];

fn check(survey: &Survey, member: &Member, faults: &mut Vec<Fault>) {
    if survey.members.len() < 2 {
        return;
    }
    let mut answered = member.gates().map(|gate| Some((gate, sibling(survey, member, gate)?)));
    let Some((gate, (number, owner))) = answered.next().flatten() else { return };
    let Some(endpoint) = &gate.endpoint else { return };
    if answered.any(|other| other.is_none()) {
        return;
    }
    let (field, name) = (gate.kind.field(), quoted(&owner.container.name));
    let fault = Fault::new(
        format!(
            "has a {field} on port {number} of container {name}: it passes when that one is up"
        ),
        format!("Probe the container itself:\n{}", example_probe(member, gate.kind)),
    );
    let fault = fault.in_probe(gate.kind).at(&[endpoint.handler.field(), "port"]);
    // An injected container never gets a user's pod denied.
    faults.push(fault.excused_if(owner.origin != Origin::Author));
}

/// The port that a gate dials and the other container that answers, if one does.
fn sibling<'s>(
    survey: &'s Survey,
    member: &Member,
    gate: &Probed,
) -> Option<(i64, &'s Member<'s>)> {
    let number = gate.endpoint.as_ref().filter(|_| !gate.leaves_pod)?.number?;
    if member.container.ports.iter().any(|port| port.container_port == number) {
        return None;
    }
    let owner = survey.members.get(survey.ports.of_number(number)?.0)?;
    let path = gate.spec.http_get.as_ref().map_or("", |http| &http.path);
    let is_rewritten = path.starts_with("/app-health/")
        || (owner.origin == Origin::Mesh && !PROXY_HEALTH_PORTS.contains(&number));
    (!is_rewritten).then_some((number, owner))
}
