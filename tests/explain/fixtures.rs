//! Objects as a cluster reports them, all on the morning of one day, and ways to run the command.

use std::process::Command;

use serde_json::{Value, json};

pub use crate::support::objects::with;
use crate::support::process::Output;

/// `10:05:00` as a timestamp.
pub fn at(time: &str) -> String {
    format!("2026-03-02T{time}Z")
}

/// A Ready pod with one container, `app`.
pub fn pod() -> Value {
    let created = at("10:00:00");
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "namespace": "shop", "uid": "u1", "creationTimestamp": created},
        "spec": {"nodeName": "node-1", "containers": [{"name": "app", "image": "app"}]},
        "status": {
            "phase": "Running",
            "conditions": [condition("Initialized", "True"), condition("Ready", "True")],
            "containerStatuses": [running("app", true, true)],
        },
    })
}

/// A pod that is not Ready, with a container in its spec for each status.
pub fn pod_of(phase: &str, init: &[Value], regular: &[Value]) -> Value {
    let specs = |all: &[Value]| all.iter().map(|it| json!({"name": it["name"]})).collect::<Value>();
    let initialized = if phase == "Pending" && !init.is_empty() { "False" } else { "True" };
    let status = json!({
        "phase": phase,
        "conditions": [condition("Initialized", initialized), {"type": "Ready", "status": "False"}],
        "initContainerStatuses": init,
        "containerStatuses": regular,
    });
    let spec = json!({"initContainers": specs(init), "containers": specs(regular)});
    with(pod(), &json!({"spec": spec, "status": status}))
}

/// A pod whose container ended on SIGTERM at 10:05:02.
pub fn ended_pod() -> Value {
    pod_of("Failed", &[], &[exited("app", 143, "10:05:02")])
}

pub fn deleted(pod: Value, timestamp: &str, grace: i64) -> Value {
    let meta = json!({"deletionTimestamp": at(timestamp), "deletionGracePeriodSeconds": grace});
    with(pod, &json!({"metadata": meta}))
}

pub fn condition(kind: &str, status: &str) -> Value {
    json!({"type": kind, "status": status, "lastTransitionTime": at("10:00:06")})
}

pub fn running(name: &str, started: bool, ready: bool) -> Value {
    let state = json!({"running": {"startedAt": at("10:00:05")}});
    json!({"name": name, "started": started, "ready": ready, "state": state})
}

pub fn waiting(name: &str, reason: &str) -> Value {
    json!({"name": name, "state": {"waiting": {"reason": reason}}})
}

pub fn exited(name: &str, code: i64, time: &str) -> Value {
    let reason = if code == 0 { "Completed" } else { "Error" };
    let exit = json!({"exitCode": code, "reason": reason, "finishedAt": at(time)});
    json!({"name": name, "state": {"terminated": exit}})
}

pub fn node(ready: &str) -> Value {
    let status = json!({"conditions": [condition("Ready", ready)]});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node-1"}, "status": status})
}

/// A warning about the container `app` of [`pod`].
pub fn event(reason: &str, message: &str, time: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "involvedObject": {
            "kind": "Pod",
            "namespace": "shop",
            "name": "web",
            "uid": "u1",
            "fieldPath": "spec.containers{app}",
        },
        "type": "Warning",
        "reason": reason,
        "message": message,
        "lastTimestamp": at(time),
    })
}

/// With no kubeconfig to find.
pub fn run(args: &[&str], stdin: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    command.env_clear().env("HOME", "/nonexistent").current_dir(env!("CARGO_MANIFEST_DIR"));
    Output::of(command.arg("explain").args(args), stdin)
}

/// As `kubectl get -w -o json` prints them.
pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object:#}")).collect::<Vec<_>>().join("\n")
}

/// The text at 10:20:00.
pub fn text(objects: &[Value], flags: &[&str]) -> String {
    run(&[&["-f", "-", "--now", &at("10:20:00")], flags].concat(), &stream(objects)).success()
}

/// The JSON for the last pod, at 10:20:00.
pub fn answer(objects: &[Value], flags: &[&str]) -> Value {
    last_pod(&text(objects, &[flags, &["-o", "json"]].concat()))
}

pub fn answer_at(now: &str, objects: &[Value]) -> Value {
    last_pod(&run(&["-f", "-", "-o", "json", "--now", &at(now)], &stream(objects)).success())
}

fn last_pod(json: &str) -> Value {
    let mut answer: Value = serde_json::from_str(json).unwrap();
    answer["pods"].as_array_mut().unwrap().pop().unwrap()
}

/// One text field of each item.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "{text} lacks {words:?}");
}
