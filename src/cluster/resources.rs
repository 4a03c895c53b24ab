//! The resources that we watch or look up.

use kube::core::{ApiResource, GroupVersionKind};

use crate::model::workload::Kind;
use crate::model::{names, template};

/// Every resource that we use is at `v1` of its group.
#[derive(Clone, Copy, Debug)]
pub struct Resource {
    group: &'static str,
    kind: &'static str,
    pub plural: &'static str,
}

const ADMISSION: &str = "admissionregistration.k8s.io";

pub const NAMESPACES: Resource = Resource::new("", "Namespace", "namespaces");
pub const NODES: Resource = Resource::new("", "Node", "nodes");
pub const SECRETS: Resource = Resource::new("", "Secret", "secrets");
pub const TEMPLATES: Resource = Resource::new(names::GROUP, template::KIND, "sidecartemplates");
pub const POLICIES: Resource = Resource::new(names::GROUP, names::POLICY_KIND, "probepolicies");
pub const WEBHOOK_CONFIGURATIONS: [Resource; 2] = [
    Resource::new(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    Resource::new(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
];

impl Resource {
    const fn new(group: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { group, kind, plural }
    }

    pub fn of(kind: Kind) -> Self {
        let plural = match kind {
            Kind::Pod => "pods",
            Kind::Deployment => "deployments",
            Kind::StatefulSet => "statefulsets",
            Kind::DaemonSet => "daemonsets",
            Kind::ReplicaSet => "replicasets",
            Kind::ReplicationController => "replicationcontrollers",
            Kind::Job => "jobs",
            Kind::CronJob => "cronjobs",
        };
        Self::new(kind.group(), kind.name(), plural)
    }

    /// The collection's path: in one namespace, or with none, across all.
    pub fn path(self, namespace: Option<&str>) -> String {
        let root = if self.group.is_empty() {
            "/api/v1".to_owned()
        } else {
            format!("/apis/{}/v1", self.group)
        };
        super::collection(&root, namespace, self.plural)
    }

    pub(super) fn definition(self) -> ApiResource {
        ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(self.group, "v1", self.kind),
            self.plural,
        )
    }

    pub(super) fn api<K>(
        self,
        connection: &super::Connection,
        namespace: Option<&str>,
    ) -> kube::Api<K>
    where
        K: kube::Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
    {
        let (client, resource) = (connection.client.clone(), self.definition());
        match namespace {
            Some(namespace) => kube::Api::namespaced_with(client, namespace, &resource),
            None => kube::Api::all_with(client, &resource),
        }
    }
}
