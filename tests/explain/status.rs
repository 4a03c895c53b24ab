//! Our status, kubectl's, and the containers' states.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::fixtures::{
    answer, assert_says, deleted, each, ended_pod, exited, node, pod, pod_of, running, text,
    waiting, with,
};
use crate::support::process::Output;

fn done(name: &str) -> Value {
    exited(name, 0, "10:01:00")
}

fn failed(name: &str) -> Value {
    exited(name, 1, "10:01:00")
}

#[test]
fn kubectls_status_follows_the_version_and_ours_does_not() {
    let (ready, unready) = (|name| running(name, true, true), |name| running(name, true, false));
    for (phase, containers, up_to_1_34, newest, ours) in [
        ("Failed", vec![done("a"), failed("b")], "Completed", "Error", "Failed"),
        ("Failed", vec![failed("a"), done("b")], "Error", "Error", "Failed"),
        ("Running", vec![done("a"), ready("b")], "NotReady", "NotReady", "Running"),
        ("Running", vec![done("a"), failed("b"), ready("c")], "NotReady", "Error", "Degraded"),
        ("Running", vec![done("a"), unready("b")], "Completed", "Completed", "Running"),
        ("Running", vec![done("a"), waiting("b", "Oops")], "Completed", "Completed", "Oops"),
        ("Succeeded", vec![done("a"), done("b")], "Completed", "Completed", "Completed"),
    ] {
        let batch = json!({"spec": {"restartPolicy": "Never"}});
        let pod = [with(pod_of(phase, &[], &containers), &batch)];
        for (flags, kubectl) in [(&["--kube-version=1.34"][..], up_to_1_34), (&[], newest)] {
            let answer = answer(&pod, flags);
            assert_eq!([&answer["kubectlStatus"], &answer["status"]], [kubectl, ours]);
            assert_eq!(answer["difference"].is_string(), kubectl != ours, "{answer}");
        }
    }
}

#[test]
fn no_name_or_order_changes_our_status() {
    let states: [fn(&str) -> Value; 8] = [
        done,
        failed,
        |name| running(name, false, false),
        |name| running(name, true, false),
        |name| running(name, true, true),
        |name| waiting(name, "CrashLoopBackOff"),
        |name| waiting(name, "ImagePullBackOff"),
        |name| waiting(name, "Completed"),
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let mut pods = Vec::new();
    for _ in 0..200 {
        let phase =
            random.choice(["Pending", "Running", "Succeeded", "Failed", "Unknown"]).unwrap();
        let mut chosen = [(); 3].map(|()| random.choice(states).unwrap());
        for _ in 0..2 {
            random.shuffle(&mut chosen);
            pods.push(pod_of(phase, &[], &[chosen[0]("a"), chosen[1]("b"), chosen[2]("c")]));
        }
    }
    let answer: Value = serde_json::from_str(&text(&pods, &["-o", "json"])).unwrap();
    let pairs = answer["pods"].as_array().unwrap().chunks(2);
    assert_eq!(pairs.len(), 200);
    for pair in pairs {
        assert_eq!(pair[0]["status"], pair[1]["status"], "{}", pair[0]);
        assert_eq!(pair[0]["status"] == "Completed", pair[0]["phase"] == "Succeeded");
    }
}

#[test]
fn a_running_container_has_three_states() {
    let flags = [(false, false), (false, true), (true, false), (true, true)];
    let statuses =
        flags.map(|(started, ready)| running(&format!("{started}-{ready}"), started, ready));
    let answer = answer(&[pod_of("Running", &[], &statuses)], &[]);
    assert_eq!(each(&answer["containers"], "state"), ["starting", "starting", "started", "ready"]);
    assert_says(&answer["containers"][1]["detail"], "reports it ready but not started");
    assert_eq!(each(&answer["readyTooEarly"], "container"), ["false-true"]);
}

#[test]
fn a_crashing_sidecar_is_not_an_initializing_pod() {
    let mut pod =
        pod_of("Running", &[waiting("proxy", "CrashLoopBackOff")], &[running("app", true, true)]);
    pod["spec"]["initContainers"][0]["restartPolicy"] = "Always".into();
    let answer = answer(&[pod], &[]);
    assert_eq!(answer["kubectlStatus"], "Init:CrashLoopBackOff");
    assert_eq!(answer["status"], "CrashLoopBackOff");
    assert_says(&answer["difference"], "as if the pod were still initializing");
    assert_eq!(each(&answer["containers"], "role"), ["sidecar", "regular"]);
    assert_eq!(each(&answer["notReady"], "container"), ["proxy"]);
}

#[test]
fn an_evicted_pod_says_why_and_its_exit_code_is_not_taken_for_a_kill() {
    let lost = json!({"state": {"terminated": {"reason": "ContainerStatusUnknown"}}});
    let pod = pod_of("Failed", &[], &[with(exited("app", 137, "10:01:00"), &lost)]);
    let eviction = json!({"status": {"reason": "Evicted", "message": "Low on memory."}});
    let answer = answer(&[with(pod, &eviction)], &[]);
    assert_eq!([&answer["status"], &answer["message"]], ["Evicted", "Low on memory."]);
    assert_eq!(answer["kubectlStatus"], "ContainerStatusUnknown");
    assert_says(&answer["containers"][0]["detail"], "made up exit code 137");
}

#[test]
fn a_pod_that_waits_says_for_what() {
    let scheduled = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    let status = json!({"phase": "Pending", "conditions": [scheduled], "containerStatuses": null});
    let unscheduled = with(pod(), &json!({"spec": {"nodeName": null}, "status": status}));
    let later = [waiting("app", "PodInitializing")];
    for (objects, status) in [
        (vec![unscheduled], "Unschedulable"),
        (vec![pod_of("Pending", &[running("migrate", true, false)], &later)], "Initializing"),
        (vec![pod_of("Pending", &[done("migrate")], &later)], "ContainerCreating"),
        (vec![pod_of("Pending", &[], &[waiting("app", "ErrImagePull")])], "ErrImagePull"),
        (vec![pod(), node("Unknown")], "NodeUnreachable"),
        (vec![with(pod(), &json!({"status": null}))], "Unknown"),
    ] {
        assert_eq!(answer(&objects, &[])["status"], status);
    }
}

#[test]
fn says_when_kubectl_hides_a_deletion() {
    let pod = [deleted(ended_pod(), "10:05:30", 30)];
    assert_eq!(answer(&pod, &["--kube-version=1.30"])["kubectlStatus"], "Terminating");
    let newer = answer(&pod, &["--kube-version=1.31"]);
    assert_eq!(newer["kubectlStatus"], "Error");
    assert_says(&newer["difference"], "doesn't show Terminating");
}

#[test]
fn shows_which_containers_were_injected_and_whether_they_are_stale() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("templates.json");
    let template = |name: &str, image: &str| {
        let spec = json!({"sidecars": [{"name": "shipper", "image": image}]});
        let head = json!({"apiVersion": "plimsoll.dev/v1", "kind": "SidecarTemplate"});
        fs::write(
            &config,
            with(head, &json!({"metadata": {"name": name}, "spec": spec})).to_string(),
        )
    };
    let flags = ["--config", config.to_str().unwrap()];
    template("logs", "shipper:1").unwrap();
    let asking = json!({"metadata": {"annotations": {"plimsoll.dev/inject": "logs"}}});
    let mut inject = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
    inject.args(["inject", "-", "-o", "json"]).args(flags);
    let list = Output::of(&mut inject, &with(pod(), &asking).to_string()).success();
    let injected = [serde_json::from_str(&list).unwrap()];

    let current = answer(&injected, &flags);
    assert_eq!(current["containers"][0]["injectedBy"], "logs");
    assert_eq!(current["containers"][1]["injectedBy"], Value::Null);
    assert_eq!(each(&current["templates"], "state"), ["current"]);
    template("logs", "shipper:2").unwrap();
    assert_eq!(each(&answer(&injected, &flags)["templates"], "state"), ["stale"]);
    template("other", "elsewhere:1").unwrap();
    assert_eq!(each(&answer(&injected, &flags)["templates"], "state"), ["deleted"]);
    assert_eq!(each(&answer(&injected, &[])["templates"], "state"), ["unknown"]);
}

#[test]
fn a_sidecar_that_was_stopped_after_the_app_succeeded_is_no_fault() {
    let pod =
        pod_of("Running", &[exited("proxy", 143, "10:00:20")], &[exited("app", 0, "10:00:19")]);
    let spec = json!({"restartPolicy": "Never", "initContainers": [{"name": "proxy", "restartPolicy": "Always"}]});
    assert_eq!(answer(&[with(pod, &json!({"spec": spec}))], &[])["status"], "Running");
}
