//! Names that other programs depend on.

/// The API group of our resources.
pub const GROUP: &str = "plimsoll.dev";
/// The `apiVersion` of our resources.
pub const API_VERSION: &str = "plimsoll.dev/v1";

/// Annotation on a pod, workload or namespace: the templates it asks for, or `false`.
pub const INJECT: &str = "plimsoll.dev/inject";
/// Annotation on a pod: `template@hash` for each template that was injected.
pub const INJECTED: &str = "plimsoll.dev/injected";
/// Annotation on a pod or workload: `rule` or `rule/container`, separated by commas.
pub const WAIVE: &str = "plimsoll.dev/waive";
/// Label on a namespace: overrides the policy's mode.
pub const GATE: &str = "plimsoll.dev/gate";
/// Label on a namespace: `required` makes injection fail closed.
pub const INJECTION: &str = "plimsoll.dev/injection";

/// The label that the API server puts on every namespace.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
/// Marks the API's copy of a static pod. The kubelet runs its own file, whatever we answer.
pub const MIRROR_POD: &str = "kubernetes.io/config.mirror";
/// The container that `kubectl logs` and `kubectl exec` choose.
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// The name of the one `ProbePolicy` that counts.
pub const POLICY_NAME: &str = "default";
/// Its kind.
pub const POLICY_KIND: &str = "ProbePolicy";

/// The name of the webhook configurations, and of all else that the manifests install.
pub const INSTALLATION: &str = "plimsoll";
/// Where the manifests install it.
pub const DEFAULT_NAMESPACE: &str = "plimsoll-system";
