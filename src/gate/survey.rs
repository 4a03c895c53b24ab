//! What the rules need to know of a pod, worked out once.

use std::cell::OnceCell;

use super::command::{self, Analysis, Outcome, Skip};
use super::loopback::Loopback;
use super::ports::{self, Endpoint, PortOwners};
use crate::model::container::Container;
use crate::model::pod::{Pod, Slot};
use crate::model::probe::{Probe, ProbeKind};
use crate::model::version::ClusterVersion;

pub struct Survey<'a> {
    pub pod: &'a Pod,
    pub version: ClusterVersion,
    /// The containers that keep running: native sidecars, then regular containers.
    pub members: Vec<Member<'a>>,
    /// Whether any of the pod's own containers has a gate. One is enough to hold the pod back.
    pub has_own_gate: bool,
    pub is_debug_copy: bool,
    has_own_post_start: bool,
    pub ports: PortOwners<'a>,
    loopback: OnceCell<Loopback<'a>>,
}

/// Who put a container in its pod.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Author,
    Plimsoll,
    Mesh,
}

pub struct Member<'a> {
    pub slot: Slot,
    pub container: &'a Container,
    pub origin: Origin,
    /// It declares a TCP port that isn't named for metrics, health or debugging.
    pub serves: bool,
    probes: [Option<Probed<'a>>; 3],
}

/// A probe, and what it does.
pub struct Probed<'a> {
    pub kind: ProbeKind,
    pub spec: &'a Probe,
    pub endpoint: Option<Endpoint<'a>>,
    /// It has a `host`, and nothing brings the connection back to the pod.
    pub leaves_pod: bool,
    /// Undecided unless it is an exec probe.
    pub command: Analysis,
}

impl<'a> Survey<'a> {
    pub fn new(
        pod: &'a Pod,
        version: ClusterVersion,
        origin: impl Fn(&Container) -> Origin,
    ) -> Self {
        let ports = PortOwners::new(&pod.spec);
        let running = pod.spec.running_containers();
        let mut members =
            Vec::with_capacity(pod.spec.init_containers.len() + pod.spec.containers.len());
        members.extend(running.map(|(slot, c)| Member::new(slot, c, origin(c), pod, &ports)));
        let own = || members.iter().filter(|member| member.is_own());
        Self {
            pod,
            version,
            has_own_gate: own().any(Member::has_gate),
            has_own_post_start: own().any(Member::has_post_start),
            is_debug_copy: false,
            ports,
            loopback: OnceCell::new(),
            members,
        }
    }

    /// Where on loopback the pod's own containers are pointed.
    pub fn loopback(&self) -> &Loopback<'a> {
        let own = self.members.iter().filter(|member| member.is_own());
        self.loopback.get_or_init(|| Loopback::new(own.map(|member| member.container), &self.ports))
    }

    /// Whether something other than a probe may hold this container back, or `kubectl debug` may
    /// have taken its probes away.
    pub fn excuses_container(&self, member: &Member) -> bool {
        member.has_post_start() || !self.pod.spec.readiness_gates.is_empty() || self.is_debug_copy
    }

    /// The same, where a gate in any of the pod's own containers would do.
    pub fn excuses_pod(&self, member: &Member) -> bool {
        self.has_own_post_start || self.excuses_container(member)
    }
}

impl<'a> Member<'a> {
    fn new(
        slot: Slot,
        container: &'a Container,
        origin: Origin,
        pod: &Pod,
        ports: &PortOwners,
    ) -> Self {
        // An injected container's probes say nothing of the app, so they aren't read at all.
        let probes = match origin {
            Origin::Author => ProbeKind::ALL.map(|kind| Probed::new(kind, container, pod, ports)),
            Origin::Plimsoll | Origin::Mesh => Default::default(),
        };
        Self { slot, container, origin, serves: container.ports.iter().any(ports::serves), probes }
    }

    pub fn probes(&self) -> impl Iterator<Item = &Probed<'a>> {
        self.probes.iter().flatten()
    }

    pub fn probe(&self, kind: ProbeKind) -> Option<&Probed<'a>> {
        self.probes().find(|probe| probe.kind == kind)
    }

    pub fn gates(&self) -> impl Iterator<Item = &Probed<'a>> {
        self.probes().filter(|probe| probe.kind != ProbeKind::Liveness && probe.can_fail())
    }

    pub fn has_gate(&self) -> bool {
        self.gates().next().is_some()
    }

    pub fn has_post_start(&self) -> bool {
        self.container.lifecycle.post_start.is_some()
    }

    pub fn is_native_sidecar(&self) -> bool {
        matches!(self.slot, Slot::Init(_))
    }

    /// Whether it is a regular container that the pod's author wrote.
    pub fn is_own(&self) -> bool {
        self.origin == Origin::Author && !self.is_native_sidecar()
    }
}

impl<'a> Probed<'a> {
    fn new(
        kind: ProbeKind,
        container: &'a Container,
        pod: &Pod,
        ports: &PortOwners,
    ) -> Option<Self> {
        let spec = container.probe(kind)?;
        let endpoint = Endpoint::of(spec, container);
        let leaves_pod = endpoint.as_ref().is_some_and(|endpoint| {
            let comes_back = || endpoint.number.is_some_and(|number| ports.is_host_port(number));
            !endpoint.host.is_empty() && !pod.spec.host_network && !comes_back()
        });
        let command = match &spec.exec {
            // Windows has other shells, and other rules for splitting a command.
            Some(exec) if endpoint.is_none() && pod.spec.os() != Some("windows") => {
                command::analyse(&exec.command, &container.env, spec.timeout_seconds())
            }
            _ => Analysis::UNDECIDED,
        };
        Some(Self { kind, spec, endpoint, leaves_pod, command })
    }

    pub fn can_fail(&self) -> bool {
        self.command.can_fail()
    }

    /// Whether the kubelet gets as far as running it.
    pub fn resolves(&self) -> bool {
        self.endpoint.as_ref().is_none_or(|endpoint| endpoint.number.is_some())
    }

    /// Whether a copy of its handler would be a gate that no rule denies.
    pub fn is_sound(&self) -> bool {
        self.can_fail()
            && self.resolves()
            && !self.leaves_pod
            && self.command.outcome != Outcome::Unsplit
            && matches!(self.command.skip, None | Some(Skip::Leftover(_)))
    }
}
