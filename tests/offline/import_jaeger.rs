//! `import jaeger`, tested by what `inject` then does to workloads that nobody has edited.

use serde_json::{Value, json};

use crate::folder::{Folder, assert_has, each};

const INJECT: &str = "sidecar.jaegertracing.io/inject";

fn jaeger(namespace: &str, name: &str, spec: &Value) -> String {
    let metadata = json!({"name": name, "namespace": namespace});
    json!({"apiVersion": "jaegertracing.io/v1", "kind": "Jaeger", "metadata": metadata, "spec": spec}).to_string()
}

/// A folder with the templates, and the notes.
fn import(resources: &str, flags: &str) -> (Folder, String) {
    let folder = Folder::with(&[]);
    let output = folder.pipe(resources, &format!("import jaeger - {flags}"), 0);
    folder.write("templates.yaml", output.stdout);
    (folder, output.stderr)
}

fn deployment() -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "cart", "namespace": "shop", "annotations": {INJECT: "true"}},
        "spec": {"template": {
            "metadata": {"labels": {"app": "basket"}},
            "spec": {"containers": [{"name": "web", "image": "web"}]},
        }},
    })
}

fn pod(folder: &Folder, workload: &Value) -> Value {
    folder.inject(&workload.to_string())[0]["spec"]["template"]["spec"].take()
}

#[test]
fn a_deployment_gets_the_operators_agent() {
    let (folder, _) = import(&jaeger("tracing", "main", &json!({})), "");
    let get = json!({"path": "/", "port": 14271});
    let agent = json!({
        "name": "jaeger-agent",
        "image": "jaegertracing/jaeger-agent:1.62.0",
        "args": [
            "--agent.tags=cluster=undefined,container.name=web,deployment.name=cart,\
             host.ip=${HOST_IP:},pod.name=${POD_NAME:},pod.namespace=shop",
            "--reporter.grpc.host-port=dns:///main-collector-headless.tracing.svc:14250",
        ],
        "env": [
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "HOST_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
        ],
        "ports": [
            {"name": "zk-compact-trft", "containerPort": 5775, "protocol": "UDP"},
            {"name": "config-rest", "containerPort": 5778},
            {"name": "jg-compact-trft", "containerPort": 6831, "protocol": "UDP"},
            {"name": "jg-binary-trft", "containerPort": 6832, "protocol": "UDP"},
            {"name": "admin-http", "containerPort": 14271},
        ],
        "livenessProbe": {"httpGet": get, "initialDelaySeconds": 5, "periodSeconds": 15, "failureThreshold": 5},
        "readinessProbe": {"httpGet": get, "initialDelaySeconds": 1},
    });
    let app = json!({"name": "web", "image": "web", "env": [
        {"name": "JAEGER_SERVICE_NAME", "value": "basket.shop"},
        {"name": "JAEGER_PROPAGATION", "value": "jaeger,b3,w3c"},
    ]});
    assert_eq!(pod(&folder, &deployment()), json!({"containers": [app, agent]}));
}

#[test]
fn the_agent_follows_the_pods_labels_and_containers() {
    let (folder, _) = import(&jaeger("tracing", "main", &json!({})), "");
    let mut workload = deployment();
    let template = &mut workload["spec"]["template"];
    template["metadata"]["labels"]["app.kubernetes.io/instance"] = "blue".into();
    template["spec"]["containers"] = json!([
        {"name": "a", "image": "a", "env": [{"name": "JAEGER_SERVICE_NAME", "value": "own"}]},
        {"name": "b", "image": "b", "ports": [{"containerPort": 80}, {"containerPort": 14271}]},
    ]);
    let containers = &pod(&folder, &workload)["containers"];
    assert_eq!(each(&containers[0]["env"], "value"), ["own", "jaeger,b3,w3c"]);
    assert_eq!(containers[1]["env"][0]["value"], "blue.shop");
    assert_has(containers[2]["args"][0].as_str().unwrap(), &["undefined,deployment.name="]);
    assert!(containers[2]["livenessProbe"].is_null() && containers[2]["readinessProbe"].is_null());

    workload["spec"]["template"]["metadata"]["labels"] = json!({});
    assert!(pod(&folder, &workload)["containers"][1]["env"].is_null());
}

#[test]
fn carries_over_the_agents_settings_and_lists_the_rest() {
    let spec = json!({
        "strategy": "production",
        "ingress": {"options": {}},
        "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
        "agent": {
            "image": "mirror.example/agent:1.50",
            "options": {
                "log-level": "debug",
                "admin": {"http": {"host-port": ":9999"}},
                "agent.tags": "team={{ team }},{% x %}",
                "processor": {"jaeger-compact": {"workers": 20, "server-host-port": "0.0.0.0:7000"}},
                "reporter.grpc.host-port": ["b:1", "a:1"],
            },
            "resources": {"limits": {"memory": "64Mi"}},
            "sidecarSecurityContext": {"runAsNonRoot": true},
            "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            "volumes": [{"name": "tls", "secret": {"secretName": "tls"}}],
            "imagePullSecrets": [{"name": "mirror"}],
            "priorityClassName": "high",
        },
    });
    let (folder, notes) = import(&jaeger("tracing", "main", &spec), "");
    assert_has(&notes, &["not carried over: spec.strategy (", "spec.agent.priorityClassName"]);
    let pod = pod(&folder, &deployment());
    let agent = &pod["containers"][1];
    let args = json!([
        "--admin.http.host-port=:9999",
        "--agent.tags=team={{ team }},{% x %}",
        "--log-level=debug",
        "--processor.jaeger-compact.server-host-port=0.0.0.0:7000",
        "--processor.jaeger-compact.workers=20",
        "--reporter.grpc.host-port=a:1",
        "--reporter.grpc.host-port=b:1",
    ]);
    assert_eq!(agent["args"], args);
    assert_eq!(each(&agent["ports"], "containerPort"), [5775, 5778, 7000, 6832, 9999]);
    assert_eq!(agent["readinessProbe"]["httpGet"]["port"], 9999);
    assert_eq!(agent["resources"], json!({"limits": {"cpu": "1", "memory": "64Mi"}}));
    let given = &spec["agent"];
    assert_eq!(agent["securityContext"], given["sidecarSecurityContext"]);
    for (place, field) in
        [(agent, "image"), (agent, "volumeMounts"), (&pod, "volumes"), (&pod, "imagePullSecrets")]
    {
        assert_eq!(place[field], given[field]);
    }
}

#[test]
fn chooses_the_instance_as_the_operator_did() {
    let all = [("one", "a"), ("two", "a"), ("two", "b.x")]
        .map(|(ns, name)| jaeger(ns, name, &Value::Null));
    let (folder, _) = import(&all.concat(), "");
    for (namespace, on_workload, on_namespace, collector) in [
        ("one", Some("TRUE"), None, Some("a-collector-headless.one")),
        ("one", None, Some("true"), Some("a-collector-headless.one")),
        ("one", Some(""), Some("true"), Some("a-collector-headless.one")),
        ("one", Some("true"), Some("false"), Some("a-collector-headless.one")),
        ("one", Some("False"), Some("true"), None),
        ("one", Some("gone"), Some("a"), None),
        ("one", Some("A"), None, None),
        ("two", Some("true"), None, None),
        ("two", Some("a"), Some("b.x"), Some("a-collector-headless.two")),
        ("shop", Some("true"), None, None),
        ("shop", Some("a"), None, Some("a-collector-headless.one")),
        ("shop", Some("true"), Some("b.x"), Some("b-x-collector-headless.two")),
    ] {
        let annotations = |value: Option<&str>| value.map(|value| json!({INJECT: value}));
        let mut workload = deployment();
        workload["metadata"] = json!({"name": "cart", "namespace": namespace, "annotations": annotations(on_workload)});
        let metadata = json!({"name": namespace, "annotations": annotations(on_namespace)});
        let home = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let pod = pod(&folder, &json!({"kind": "List", "items": [workload, home]}));
        let expected =
            collector.map(|at| format!("--reporter.grpc.host-port=dns:///{at}.svc:14250"));
        assert_eq!(
            pod["containers"][1]["args"][1],
            json!(expected),
            "{namespace} {on_workload:?} {on_namespace:?}"
        );
    }
}

#[test]
fn leaves_alone_what_the_operator_left_alone() {
    let (folder, _) = import(&jaeger("tracing", "main", &json!({})), "");
    let edits: [fn(&mut Value); 4] = [
        |w| w["kind"] = "StatefulSet".into(),
        |w| w["spec"]["template"]["metadata"]["annotations"] = w["metadata"]["annotations"].take(),
        |w| w["spec"]["template"]["metadata"]["labels"]["app"] = "jaeger".into(),
        |w| {
            w["spec"]["template"]["spec"]["containers"] =
                json!([{"name": "web", "image": "web"}, {"name": "jaeger-agent", "image": "own"}]);
        },
    ];
    for edit in edits {
        let mut workload = deployment();
        edit(&mut workload);
        assert_eq!(folder.inject(&workload.to_string()), [workload]);
    }
}

#[test]
fn as_a_native_sidecar_the_agent_starts_before_the_app() {
    let (folder, _) = import(
        &jaeger("tracing", "main", &json!({})),
        "--placement auto --agent-image mirror/agent",
    );
    let agent = &pod(&folder, &deployment())["initContainers"][0];
    assert_eq!(agent["image"], "mirror/agent:1.62.0");
    assert_eq!(agent["startupProbe"]["httpGet"]["port"], 14271);
}

#[test]
fn a_bad_resource_is_named_and_stops_no_other() {
    let input =
        [jaeger("a", "bad", &json!({"agent": {"options": "x"}})), jaeger("a", "good", &json!({}))];
    let folder = Folder::with(&[]);
    let output = folder.pipe(&input.join("\n"), "import jaeger -", 2);
    assert_has(&output.stderr, &["error: <stdin>:1: spec.agent.options: invalid type"]);
    assert_has(&output.stdout, &["name: jaeger-good"]);
    assert_has(&folder.pipe("kind: Pod", "import jaeger -", 2).stderr, &["no Jaeger resource"]);
}
