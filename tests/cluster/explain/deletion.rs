//! Real deletions. With no kubelet to finish them, each pod stays for as long as we look.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{PODS, answer, explain, names};
use crate::support::control_plane::ControlPlane;
use crate::support::port::Port;
use crate::support::wait::eventually;

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn gets_the_cause_and_the_times_of_real_deletions() {
    let plane = ControlPlane::start();
    plane.namespace("shop");
    for (name, ready) in [("well", "True"), ("away", "Unknown")] {
        let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
        let node = json!({"metadata": {"name": name}, "status": status});
        plane.api().create("/api/v1/nodes", &node).unwrap();
    }
    within_its_grace(&plane);
    with_its_grace_shortened(&plane);
    held_by_a_finalizer(&plane);
    on_a_node_that_is_unreachable_or_gone(&plane);
    behind_a_webhook_and_a_volume(&plane);
    stuck_lists_them_and_saves_the_evidence(&plane);
}

/// Creates a running pod and deletes it. Returns the time of the request, as the API server has it.
fn delete_running(plane: &ControlPlane, name: &str, grace: i64, change: &Value) -> Timestamp {
    let app = json!({"name": "app", "image": "app", "env": [{"name": "KEY", "value": "hunter2"}]});
    let spec =
        json!({"nodeName": "well", "terminationGracePeriodSeconds": grace, "containers": [app]});
    let mut pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
    json_patch::merge(&mut pod, change);
    plane.kubectl_with_stdin(&["-n=shop", "apply", "-f-"], &pod.to_string()).success();
    report(plane, name, "Running", &json!({"running": {}}));

    let before = Timestamp::now();
    let deleted = plane.api().delete(&format!("{PODS}/{name}")).unwrap();
    let requested = later(time(&deleted["metadata"]["deletionTimestamp"]), -grace);
    assert!((before.as_second()..=Timestamp::now().as_second()).contains(&requested.as_second()));
    requested
}

fn report(plane: &ControlPlane, name: &str, phase: &str, state: &Value) {
    let status = json!({"phase": phase, "containerStatuses": [{"name": "app", "state": state}]});
    plane.api().patch(&format!("{PODS}/{name}/status"), &json!({"status": status})).unwrap();
}

fn report_the_end(plane: &ControlPlane, name: &str, at: Timestamp) {
    report(plane, name, "Succeeded", &json!({"terminated": {"exitCode": 0, "finishedAt": at}}));
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn later(time: Timestamp, seconds: i64) -> Timestamp {
    time + SignedDuration::from_secs(seconds)
}

fn deletion_at(plane: &ControlPlane, name: &str, now: Timestamp) -> Value {
    answer(plane, &["-n=shop", name, &format!("--now={now}")])["pods"][0]["deletion"].take()
}

#[track_caller]
fn assert_deletion(deletion: &Value, cause: &str, requested: Timestamp, grace: i64, overdue: i64) {
    assert_eq!(deletion["causes"][0]["cause"], cause, "{deletion:#}");
    assert_eq!(time(&deletion["requestedAt"]), requested, "{deletion:#}");
    assert_eq!(time(&deletion["deadline"]), later(requested, grace), "{deletion:#}");
    assert_eq!(deletion["overdueSeconds"], overdue, "{deletion:#}");
}

fn within_its_grace(plane: &ControlPlane) {
    let requested = delete_running(plane, "leaving", 86_400, &json!({}));
    let by_the_clock = answer(plane, &["-n=shop", "leaving"]);
    assert_deletion(&by_the_clock["pods"][0]["deletion"], "within-grace", requested, 86_400, 0);
}

fn with_its_grace_shortened(plane: &ControlPlane) {
    let watch = plane.api().watch(PODS);
    let requested = delete_running(plane, "hurried", 86_400, &json!({}));
    plane.api().delete(&format!("{PODS}/hurried?gracePeriodSeconds=43200")).unwrap();
    assert_deletion(
        &deletion_at(plane, "hurried", requested),
        "within-grace",
        requested,
        43_200,
        0,
    );

    // What the kubelet does last. The watch then has all that the object no longer shows.
    report_the_end(plane, "hurried", requested);
    plane.api().delete(&format!("{PODS}/hurried?gracePeriodSeconds=0")).unwrap();
    eventually("the pod to go", || watch.objects("DELETED").pop());
    let file = plane.dir().join("watch.json");
    fs::write(&file, watch.events().iter().map(Value::to_string).collect::<String>()).unwrap();
    let answer = answer(plane, &["-f", file.to_str().unwrap()]);
    let deletion = &answer["pods"].as_array().unwrap().last().unwrap()["deletion"];
    assert_deletion(deletion, "within-grace", requested, 43_200, 0);
    assert_eq!(time(&deletion["firstDeadline"]), later(requested, 86_400));
    assert_eq!([&deletion["removed"], &deletion["grace"]["honoured"]], [true, true]);
}

fn held_by_a_finalizer(plane: &ControlPlane) {
    let held = json!({"metadata": {"finalizers": ["example.com/backup"]}});
    let requested = delete_running(plane, "held", 30, &held);
    report_the_end(plane, "held", requested);
    eventually("the next second", || (Timestamp::now() > later(requested, 1)).then_some(()));
    let last = plane.api().delete(&format!("{PODS}/held?gracePeriodSeconds=0")).unwrap();
    let timestamp = time(&last["metadata"]["deletionTimestamp"]);
    let deletion = deletion_at(plane, "held", later(timestamp, 600));
    assert_deletion(&deletion, "finalizer", timestamp, 0, 600);
    // Exact up to 1.32, and from 1.33 only an upper bound, which it must admit.
    assert!(requested <= timestamp);
    assert_eq!(deletion["requestedAtIsExact"], requested == timestamp, "{deletion:#}");
    let evidence = deletion["causes"][0]["evidence"].as_str().unwrap();
    assert!(evidence.contains("example.com/backup, added by kubectl"), "{evidence}");
}

fn on_a_node_that_is_unreachable_or_gone(plane: &ControlPlane) {
    for (name, node, cause) in [("lost", "away", "node-unreachable"), ("orphan", "no", "node-gone")]
    {
        let requested = delete_running(plane, name, 30, &json!({"spec": {"nodeName": node}}));
        let deletion = deletion_at(plane, name, later(requested, 750));
        assert_deletion(&deletion, cause, requested, 30, 720);
        assert_eq!(deletion["causes"][0]["certainty"], "likely");
    }
}

fn behind_a_webhook_and_a_volume(plane: &ControlPlane) {
    let resources = json!({"requests": {"storage": "1Gi"}});
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "fast",
        "resources": resources,
    });
    let claim = json!({"metadata": {"name": "data-0"}, "spec": spec});
    plane.api().create("/api/v1/namespaces/shop/persistentvolumeclaims", &claim).unwrap();
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data-0"}}]);
    let requested = delete_running(plane, "mounted", 30, &json!({"spec": {"volumes": volumes}}));
    report_the_end(plane, "mounted", requested);

    // No pod is deleted from here on, so nothing calls it.
    let closed = Port::reserve();
    let hook = json!({
        "name": "guard.example.com",
        "clientConfig": {"url": format!("https://{closed}")},
        "rules": [{
            "operations": ["DELETE"],
            "apiGroups": [""],
            "apiVersions": ["*"],
            "resources": ["pods"],
        }],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    plane.api().create(path, &json!({"metadata": {"name": "guard"}, "webhooks": [hook]})).unwrap();

    let deletion = deletion_at(plane, "mounted", later(requested, 90));
    assert_deletion(&deletion, "volume", requested, 30, 60);
    assert!(deletion["causes"][0]["evidence"].as_str().unwrap().contains("class fast"));
    assert_eq!(deletion["causes"][1]["cause"], "webhook");
}

fn stuck_lists_them_and_saves_the_evidence(plane: &ControlPlane) {
    let saved = plane.dir().join("stuck.yaml");
    let saved = saved.to_str().unwrap();
    let now = format!("--now={}", later(Timestamp::now(), 3_600));
    let stuck = answer(plane, &["--stuck", "-A", &now]);
    assert_eq!(names(&stuck), ["held", "lost", "mounted", "orphan"]);
    let groups = json!([
        {"node": "away", "cause": "node-unreachable", "pods": ["shop/lost"]},
        {"node": "no", "cause": "node-gone", "pods": ["shop/orphan"]},
        {"node": "well", "cause": "finalizer", "pods": ["shop/held"]},
        {"node": "well", "cause": "volume", "pods": ["shop/mounted"]},
    ]);
    assert_eq!((&stuck["groups"], &stuck["unseen"]), (&groups, &json!({})));
    assert_eq!(explain(plane, &["--stuck", &now]).success(), "No pod is overdue.\n");

    let text = explain(plane, &["--stuck", "-A", &now, "--save", saved]).success();
    assert_eq!(explain(plane, &["--stuck", "-f", saved]).success(), text);
    assert_eq!(answer(plane, &["--stuck", "-f", saved]), stuck);
    let saved = fs::read_to_string(saved).unwrap();
    assert!(saved.contains("last-applied-configuration") && !saved.contains("hunter2"));
}
