//! Why a deleted pod is still there.

use serde_json::{Value, json};

use crate::fixtures::{
    answer, answer_at, assert_says, at, condition, deleted, each, ended_pod, event, exited, node,
    pod, pod_of, text, with,
};

/// Still reported running, 14m30s after its deadline.
fn late() -> Value {
    deleted(pod(), "10:05:30", 30)
}

fn ended() -> Value {
    deleted(ended_pod(), "10:05:30", 30)
}

fn held(pod: Value, finalizer: &str) -> Value {
    with(pod, &json!({"metadata": {"finalizers": [finalizer]}}))
}

fn disrupted(reason: &str) -> Value {
    let target = with(condition("DisruptionTarget", "True"), &json!({"reason": reason}));
    with(late(), &json!({"status": {"conditions": [target]}}))
}

fn webhook(change: &Value) -> Value {
    let hook = json!({
        "name": "guard.example.com",
        "rules": [{"operations": ["DELETE"], "apiGroups": [""], "resources": ["pods"]}],
        "clientConfig": {"service": {"namespace": "policy", "name": "guard"}},
    });
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "guard"},
        "webhooks": [with(hook, change)],
    })
}

/// Checks the causes and their certainties, and returns the evidence for the first.
#[track_caller]
fn assert_causes(objects: &[Value], expected: &[&str]) -> Value {
    let answer = answer(objects, &[]);
    let causes = &answer["deletion"]["causes"];
    let pairs = each(causes, "certainty").into_iter().zip(each(causes, "cause"));
    assert_eq!(pairs.map(|(how, what)| format!("{how} {what}")).collect::<Vec<_>>(), expected);
    for next in each(causes, "next") {
        assert!(!next.contains("force") || next.contains("risks"), "{next}");
    }
    causes[0]["evidence"].clone()
}

#[test]
fn a_pod_is_not_stuck_until_a_little_after_its_deadline() {
    let mut pod = late();
    pod["spec"]["containers"][0]["lifecycle"] = json!({"preStop": {"sleep": {"seconds": 25}}});
    let objects = [pod, node("True")];
    let first = |now| answer_at(now, &objects)["deletion"]["causes"][0].clone();
    assert_says(&first("10:05:10")["evidence"], "app sleeps 25s in preStop");
    assert_eq!(first("10:05:30")["certainty"], "certain");
    assert_eq!(
        [&first("10:05:40")["cause"], &first("10:05:40")["certainty"]],
        ["within-grace", "likely"]
    );
    assert_eq!(first("10:05:41")["cause"], "kubelet", "a hook can't explain being overdue");
}

#[test]
fn a_finalizer_is_the_only_cause_once_the_grace_is_0() {
    let owned = json!({"f:metadata": {"f:finalizers": {"v:\"example.com/backup\"": {}}}});
    let fields = json!({"metadata": {"managedFields": [{"manager": "backup", "fieldsV1": owned}]}});
    let pod = with(held(deleted(ended_pod(), "10:05:00", 0), "example.com/backup"), &fields);
    let evidence = assert_causes(&[pod.clone(), node("Unknown")], &["certain finalizer"]);
    assert_says(&evidence, "example.com/backup, added by backup");
    assert_eq!(each(&answer_at("10:05:00", &[pod])["deletion"]["causes"], "cause"), ["finalizer"]);
}

#[test]
fn a_finalizer_with_grace_left_is_not_the_whole_story() {
    let pod = held(late(), "example.com/backup");
    let early = answer_at("10:05:10", std::slice::from_ref(&pod));
    assert_eq!(each(&early["deletion"]["causes"], "cause"), ["within-grace", "finalizer"]);
    let expected = ["certain finalizer", "likely node-unreachable"];
    assert_says(&assert_causes(&[pod, node("Unknown")], &expected), "would not be enough");

    let job = held(late(), "batch.kubernetes.io/job-tracking");
    assert_causes(&[job, node("Unknown")], &["likely node-unreachable", "possible finalizer"]);
}

#[test]
fn a_node_that_is_down_explains_it_whatever_the_phase() {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"namespace": "kube-node-lease", "name": "node-1"},
        "spec": {"renewTime": at("10:04:00")},
    });
    for objects in [
        vec![late(), node("Unknown")],
        vec![ended(), node("False")],
        vec![late(), node("True"), lease],
        vec![late(), event("NodeNotReady", "Node is not ready", "10:04:00")],
        vec![disrupted("DeletionByTaintManager")],
    ] {
        assert_causes(&objects, &["likely node-unreachable"]);
    }
}

#[test]
fn a_node_that_was_not_seen_is_not_a_node_that_is_gone() {
    let guesses = ["possible kubelet", "possible runtime"];
    assert_causes(&[late()], &[&guesses[..], &["possible node-unreachable"]].concat());
    let other = with(node("True"), &json!({"metadata": {"name": "node-2"}}));
    assert_causes(&[late(), other], &[&["possible node-gone"], &guesses[..]].concat());
    assert_causes(&[disrupted("DeletionByPodGC")], &["likely node-gone"]);
    let farewell = json!({"type": "DELETED", "object": node("True")});
    assert_causes(&[node("True"), late(), farewell], &["likely node-gone"]);
}

#[test]
fn a_failed_kill_points_at_the_runtime() {
    let failure = |message| event("FailedKillPod", message, "10:10:00");
    let stuck = [late(), node("True"), failure("KillContainerError: context deadline exceeded")];
    assert_says(&assert_causes(&stuck, &["likely runtime"]), "no signal can reach");
    let network = [late(), node("True"), failure("KillPodSandboxError: failed to destroy network")];
    assert_says(&assert_causes(&network, &["likely runtime"]), "sandbox won't stop");

    let of_another = with(failure("no"), &json!({"involvedObject": {"uid": "an-earlier-pod"}}));
    assert_causes(&[late(), node("True"), of_another], &["possible kubelet", "possible runtime"]);
    let overcome = event("FailedKillPod", "no", "10:05:01");
    assert_causes(&[ended(), node("True"), overcome], &["possible volume"]);
}

#[test]
fn with_no_failure_reported_the_killing_event_decides_whom_to_suspect() {
    let killing = |time| event("Killing", "Stopping container app", time);
    let (runtime, kubelet) = ("possible runtime", "possible kubelet");
    assert_causes(&[late(), node("True"), killing("10:05:00")], &[runtime, kubelet]);
    assert_causes(&[late(), node("True"), killing("10:01:00")], &[kubelet, runtime]);

    let claiming = with(late(), &json!({"spec": {"resourceClaims": [{"name": "gpu"}]}}));
    let evidence =
        assert_causes(&[claiming, node("True"), killing("10:05:00")], &[kubelet, runtime]);
    assert_says(&evidence, "resource claims (gpu)");

    let named = |name| with(late(), &json!({"metadata": {"name": name}}));
    let crowd = [named("a"), named("b"), late(), node("True")];
    assert_says(&assert_causes(&crowd, &["likely kubelet", runtime]), "3 pods are overdue");
}

#[test]
fn a_pod_that_has_ended_waits_for_its_volumes() {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data-0"}}]);
    let object = |kind, name, spec| {
        let meta = json!({"name": name, "namespace": "shop"});
        json!({"apiVersion": "v1", "kind": kind, "metadata": meta, "spec": spec})
    };
    // An old kubelet leaves the phase at Running.
    let old = deleted(pod_of("Running", &[], &[exited("app", 0, "10:05:02")]), "10:05:30", 30);
    for pod in [ended(), old] {
        let objects = [
            with(pod, &json!({"spec": {"volumes": volumes}})),
            node("True"),
            object("PersistentVolumeClaim", "data-0", json!({"volumeName": "pv-1"})),
            object("PersistentVolume", "pv-1", json!({"csi": {"driver": "disk.example.com"}})),
        ];
        assert_says(&assert_causes(&objects, &["likely volume"]), "csi disk.example.com");
    }
}

#[test]
fn only_a_webhook_that_can_refuse_this_delete_is_a_candidate() {
    let both = ["possible webhook", "possible volume"];
    let evidence = assert_causes(&[ended(), node("True"), webhook(&json!({}))], &both);
    assert_says(&evidence, "guard.example.com");
    for change in [
        json!({"failurePolicy": "Ignore"}),
        json!({"rules": [{"operations": ["CREATE"], "apiGroups": [""], "resources": ["pods"]}]}),
        json!({"rules": [{"operations": ["*"], "apiGroups": ["apps"], "resources": ["*"]}]}),
        json!({"objectSelector": {"matchLabels": {"guarded": "true"}}}),
        json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "bank"}}}),
    ] {
        assert_causes(&[ended(), node("True"), webhook(&change)], &["possible volume"]);
    }
}

#[test]
fn a_webhook_with_no_endpoints_is_likely_and_can_also_keep_a_finalizer() {
    let labels = json!({"kubernetes.io/service-name": "guard"});
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"namespace": "policy", "labels": labels},
        "endpoints": [{"conditions": {"ready": false}}],
    });
    let objects = [ended(), node("True"), webhook(&json!({})), slice];
    let evidence = assert_causes(&objects, &["likely webhook", "possible volume"]);
    assert_says(&evidence, "policy/guard has no ready endpoint");

    let all = json!({"rules": [{"operations": ["*"], "apiGroups": ["*"], "resources": ["*"]}]});
    let pod = held(deleted(ended_pod(), "10:05:00", 0), "example.com/backup");
    assert_causes(&[pod, webhook(&all)], &["certain finalizer", "possible webhook"]);
}

#[test]
fn stuck_lists_overdue_pods_by_node_and_cause() {
    let named = |pod, name| with(pod, &json!({"metadata": {"name": name}}));
    let objects = [
        named(pod(), "alive"),
        named(deleted(pod(), "10:20:30", 60), "leaving"),
        named(late(), "gone"),
        named(deleted(ended_pod(), "10:05:00", 0), "gone"),
        named(deleted(pod(), "10:10:00", 30), "a"),
        named(late(), "b"),
        named(held(deleted(ended_pod(), "10:05:00", 0), "example.com/backup"), "c"),
        node("Unknown"),
    ];
    let answer: Value = serde_json::from_str(&text(&objects, &["--stuck", "-o", "json"])).unwrap();
    assert_eq!(each(&answer["pods"], "name"), ["a", "b", "c"]);
    let groups = json!([
        {"node": "node-1", "cause": "finalizer", "pods": ["shop/c"]},
        {"node": "node-1", "cause": "node-unreachable", "pods": ["shop/b", "shop/a"]},
    ]);
    assert_eq!(answer["groups"], groups);
    assert_eq!(text(&[pod()], &["--stuck"]), "No pod is overdue.\n");
}

#[test]
fn a_finalizer_does_not_hide_a_dead_node_from_the_list_of_stuck_pods() {
    let held = with(
        deleted(pod(), "10:05:30", 30),
        &json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    );
    let listed = crate::fixtures::text(&[held, node("Unknown")], &["--stuck"]);
    assert!(listed.contains("finalizer") && listed.contains("node-unreachable"), "{listed}");
}

#[test]
fn nothing_is_concluded_from_events_that_could_not_be_read() {
    let spec = json!({"unseen": {"events": "forbidden"}});
    let capture = json!({"apiVersion": "plimsoll.dev/v1", "kind": "Capture", "spec": spec});
    let causes = answer(&[late(), node("True"), capture], &[])["deletion"]["causes"].to_string();
    assert!(
        causes.contains("Events could not be read") && !causes.contains("No Killing"),
        "{causes}"
    );
}
