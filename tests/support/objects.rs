//! Small objects for tests to start from.

use serde_json::{Value, json};

/// `base` with a JSON merge patch applied.
pub fn with(mut base: Value, patch: &Value) -> Value {
    json_patch::merge(&mut base, patch);
    base
}

/// A container that serves, has no probe, and meets Pod Security `restricted`.
pub fn server() -> Value {
    json!({
        "name": "app",
        "image": "registry.example/app:1.0",
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "1", "memory": "64Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": true,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    })
}

/// [`server`] with these probes, such as `readinessProbe`.
pub fn probed(probes: &[&str]) -> Value {
    let mut container = server();
    for probe in probes {
        container[probe] = json!({"httpGet": {"path": "/up", "port": "http"}});
    }
    container
}

pub fn sound() -> Value {
    probed(&["readinessProbe"])
}

/// What the gate denies on any version.
pub fn faulty() -> Value {
    probed(&["livenessProbe"])
}

pub fn asking(templates: &str) -> Value {
    json!({"plimsoll.dev/inject": templates})
}

pub fn pod(name: &str, annotations: &Value, container: &Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"containers": [container]},
    })
}

/// The annotations go on its pod template.
pub fn deployment(name: &str, replicas: u32, annotations: &Value, container: &Value) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}, "annotations": annotations},
                "spec": {"containers": [container]},
            },
        },
    })
}

/// A template that adds a sidecar of its own name, and `SIDECAR_<NAME>` to the app.
pub fn template(name: &str) -> Value {
    json!({
        "apiVersion": "plimsoll.dev/v1",
        "kind": "SidecarTemplate",
        "metadata": {"name": name},
        "spec": {
            "sidecars": [{
                "name": name,
                "image": format!("registry.example/{name}:1"),
                "args": ["{{ workload.kind }}/{{ workload.name }}"],
            }],
            "app": {"env": [{"name": format!("SIDECAR_{}", name.to_uppercase()), "value": "on"}]},
        },
    })
}

/// The names in a list of containers, volumes or variables.
pub fn names(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|item| item["name"].as_str().unwrap()).collect()
}
