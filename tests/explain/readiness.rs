//! Why a pod isn't Ready, or was Ready too early.

use serde_json::{Value, json};

use crate::fixtures::{
    answer, assert_says, at, condition, each, event, pod, pod_of, running, waiting, with,
};

fn probed(mut pod: Value, probe: &str) -> Value {
    pod["spec"]["containers"][0][probe] = json!({"httpGet": {"port": 8080}});
    pod
}

fn unready() -> Value {
    probed(pod_of("Running", &[], &[running("app", true, false)]), "readinessProbe")
}

#[test]
fn quotes_the_last_failure_of_the_probe_that_holds_the_pod() {
    let failure = |message, time| event("Unhealthy", message, time);
    let about = |change| {
        with(failure("Readiness probe failed: no", "10:19:00"), &json!({"involvedObject": change}))
    };
    let objects = [
        failure("Readiness probe failed: 503", "10:10:00"),
        unready(),
        failure("Readiness probe failed: refused", "10:01:00"),
        failure("Liveness probe failed: no", "10:15:00"),
        about(json!({"uid": "an-earlier-pod"})),
        about(json!({"namespace": "elsewhere"})),
        about(json!({"kind": "Service"})),
        about(json!({"fieldPath": "spec.containers{other}"})),
    ];
    let obstacles = &answer(&objects, &[])["notReady"];
    assert_eq!(each(obstacles, "probe"), ["readinessProbe"]);
    assert_eq!(obstacles[0]["lastFailure"]["message"], "Readiness probe failed: 503");
}

#[test]
fn reads_events_of_the_newer_api() {
    let event = json!({
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "regarding": {"kind": "Pod", "namespace": "shop", "name": "web", "uid": "u1"},
        "reason": "Unhealthy",
        "note": "Readiness probe errored: no such port",
        "eventTime": "2026-03-02T10:01:00.123456Z",
        "deprecatedLastTimestamp": null,
        "series": {"count": 7, "lastObservedTime": "2026-03-02T10:09:00.500000Z"},
    });
    let failure = &answer(&[unready(), event], &[])["notReady"][0]["lastFailure"];
    assert_says(&failure["message"], "no such port");
    assert_eq!([&failure["at"], &failure["count"]], [&json!(at("10:09:00")), &json!(7)]);
}

#[test]
fn names_a_readiness_gate_that_kubectls_count_leaves_out() {
    let gates =
        json!([{"conditionType": "lb/in"}, {"conditionType": "lb/warm"}, {"conditionType": "ok"}]);
    let conditions =
        [condition("Ready", "False"), condition("lb/in", "False"), condition("ok", "True")];
    let change = json!({"spec": {"readinessGates": gates}, "status": {"conditions": conditions}});
    let answer = answer(&[with(pod(), &change)], &[]);
    assert_eq!([&answer["kubectlReady"], &answer["status"]], ["1/1", "NotReady"]);
    assert_eq!(each(&answer["notReady"], "readinessGate"), ["lb/in", "lb/warm"]);
}

#[test]
fn blames_only_the_init_container_that_the_rest_wait_for() {
    let init = [running("migrate", true, false), waiting("seed", "PodInitializing")];
    let pod = pod_of("Pending", &init, &[waiting("app", "PodInitializing")]);
    assert_eq!(each(&answer(&[pod], &[])["notReady"], "container"), ["migrate"]);
}

#[test]
fn a_crash_loop_shows_the_probe_that_kills() {
    let pod = pod_of("Running", &[], &[waiting("app", "CrashLoopBackOff")]);
    let objects = [pod, event("Unhealthy", "Liveness probe failed: 500", "10:10:00")];
    assert_says(&answer(&objects, &[])["notReady"][0]["lastFailure"]["message"], "Liveness");
}

#[test]
fn a_startup_probe_that_fails_after_ready_shows_that_ready_came_too_early() {
    let failing_at = |time| {
        let failure = event("Unhealthy", "Startup probe failed: refused", time);
        answer(&[probed(pod(), "startupProbe"), failure], &[])
    };
    assert_eq!(failing_at("10:00:05")["readyTooEarly"], json!([]));
    let early = failing_at("10:00:30");
    assert_eq!(each(&early["readyTooEarly"], "container"), ["app"]);
    assert_eq!(each(&early["findings"], "rule"), ["startup-without-readiness"]);
}

#[test]
fn a_waived_finding_still_explains() {
    let waiver = json!({"plimsoll.dev/waive": "startup-without-readiness"});
    let pod = with(probed(pod(), "startupProbe"), &json!({"metadata": {"annotations": waiver}}));
    assert_eq!(answer(&[pod], &[])["findings"][0]["waived"], true);
}
