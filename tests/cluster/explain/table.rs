//! The API server's own Table output is the oracle for `kubectlStatus`.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{PODS, answer};
use crate::support::control_plane::ControlPlane;

const COUNT: usize = 400;
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn kubectls_columns_equal_the_api_servers_table() {
    compare(&ControlPlane::start());
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn kubectls_columns_equal_the_table_of_a_server_from_before_sidecars() {
    compare(&ControlPlane::start_version("1.25"));
}

fn compare(plane: &ControlPlane) {
    plane.namespace("shop");
    let mut random = Rng::with_seed(6);
    let names: Vec<_> = (0..COUNT).map(|number| format!("pod-{number:03}")).collect();
    for name in &names {
        write_pod(plane, name, &mut random);
    }
    let args: Vec<_> = names.iter().map(String::as_str).chain(["-n=shop"]).collect();
    let answer = answer(plane, &args);
    let table = plane.api().get_as(PODS, TABLE).unwrap();
    let (pods, rows) = (answer["pods"].as_array().unwrap(), table["rows"].as_array().unwrap());
    assert_eq!((pods.len(), rows.len()), (COUNT, COUNT));
    for (pod, row) in pods.iter().zip(rows) {
        let cells: Vec<_> = (0..4).map(|column| row["cells"][column].as_str().unwrap()).collect();
        let restarts: u64 = cells[3].split(' ').next().unwrap().parse().unwrap();
        let ours = [&pod["name"], &pod["kubectlReady"], &pod["kubectlStatus"]];
        assert_eq!(ours, cells[..3], "{pod:#}");
        assert_eq!(pod["kubectlRestarts"], restarts, "{pod:#}");
        assert_eq!(pod["status"] == "Completed", pod["phase"] == "Succeeded", "{pod:#}");
    }
    let seen: BTreeSet<_> = pods.iter().map(|pod| pod["kubectlStatus"].as_str().unwrap()).collect();
    for status in [
        "Completed",
        "Evicted",
        "ExitCode:1",
        "Init:0/2",
        "Init:CrashLoopBackOff",
        "Init:Signal:9",
        "NotReady",
        "Running",
        "Terminating",
        "Unknown",
    ] {
        assert!(seen.contains(status), "the seed gives no {status}: {seen:?}");
    }
}

fn write_pod(plane: &ControlPlane, name: &str, random: &mut Rng) {
    let container = |name: &&str| json!({"name": name, "image": "app"});
    let mut init: Vec<_> = ["i", "j"][..random.usize(0..=2)].iter().map(container).collect();
    for container in &mut init {
        if random.bool() {
            container["restartPolicy"] = "Always".into();
        }
    }
    let regular: Vec<_> = ["a", "b", "c"][..random.usize(1..=3)].iter().map(container).collect();
    let spec = json!({"nodeName": "node-1", "initContainers": init, "containers": regular});
    plane.api().create(PODS, &json!({"metadata": {"name": name}, "spec": spec})).unwrap();
    let path = format!("{PODS}/{name}");
    // Before the status is written: a pod that has ended would be removed at once.
    if random.usize(..6) == 0 {
        plane.api().delete(&path).unwrap();
    }
    let scheduled = if random.usize(..12) == 0 { "SchedulingGated" } else { "" };
    let mut truth = || random.choice(["True", "False"]);
    let conditions = json!([
        {"type": "PodScheduled", "status": "False", "reason": scheduled},
        {"type": "Initialized", "status": truth()},
        {"type": "Ready", "status": truth()},
    ]);
    let status = json!({
        "phase": random.choice(["Pending", "Running", "Running", "Succeeded", "Failed", "Unknown"]),
        "reason": random.choice(["", "", "", "", "", "Evicted", "NodeLost"]),
        "conditions": conditions,
        "initContainerStatuses": statuses(&init, random),
        "containerStatuses": statuses(&regular, random),
    });
    plane.api().patch(&format!("{path}/status"), &json!({"status": status})).unwrap();
}

/// Any state with any flags, those that no kubelet should report among them.
fn statuses(containers: &[Value], random: &mut Rng) -> Vec<Value> {
    let completed = json!({"terminated": {"exitCode": 0, "reason": "Completed"}});
    let states = [
        json!({}),
        json!({"waiting": {}}),
        json!({"waiting": {"reason": "PodInitializing"}}),
        json!({"waiting": {"reason": "CrashLoopBackOff"}}),
        json!({"terminated": {"exitCode": 0}}),
        json!({"terminated": {"exitCode": 1}}),
        json!({"terminated": {"exitCode": 137, "signal": 9}}),
        json!({"terminated": {"exitCode": 2, "reason": "Error"}}),
    ];
    let statuses = containers.iter().map(|container| {
        let state = match random.usize(..10) {
            0..3 => json!({"running": {}}),
            3..6 => completed.clone(),
            _ => random.choice(&states).unwrap().clone(),
        };
        json!({
            "name": container["name"],
            "state": state,
            "ready": random.usize(..3) > 0,
            "started": random.choice([None, Some(false), Some(true), Some(true)]),
            "restartCount": random.usize(..3),
        })
    });
    statuses.collect()
}
