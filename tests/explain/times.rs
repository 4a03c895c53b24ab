//! The request, the deadline and the grace, from fields that Kubernetes rewrites.

use serde_json::{Value, json};

use crate::fixtures::{
    answer, answer_at, assert_says, at, deleted, each, ended_pod, exited, pod, pod_of, running,
    text, with,
};

fn held(pod: Value) -> Value {
    with(pod, &json!({"metadata": {"finalizers": ["example.com/hold"]}}))
}

#[test]
fn from_1_33_a_grace_of_0_or_1_loses_the_time_of_the_request() {
    for (grace, version, requested, is_exact) in [
        (30, "1.34", "10:05:00", true),
        (2, "1.34", "10:05:28", true),
        (1, "1.34", "10:05:29", false),
        (0, "1.33", "10:05:30", false),
        (0, "1.32", "10:05:30", true),
    ] {
        let pod = [held(deleted(ended_pod(), "10:05:30", grace))];
        let flags = ["--kube-version", version];
        let deletion = &answer(&pod, &flags)["deletion"];
        assert_eq!(deletion["requestedAt"], at(requested));
        assert_eq!(deletion["requestedAtIsExact"], is_exact);
        assert_eq!(text(&pod, &flags).contains("at or before"), !is_exact);
    }
}

#[test]
fn an_earlier_snapshot_keeps_what_the_final_delete_rewrites() {
    // Back to the request up to 1.32, and to the present from 1.33.
    for rewritten in ["10:05:00", "10:05:03"] {
        let watch = [pod(), deleted(pod(), "10:05:30", 30), deleted(ended_pod(), rewritten, 0)];
        let answer = answer(&watch, &[]);
        let deletion = &answer["deletion"];
        assert_eq!(deletion["requestedAt"], at("10:05:00"));
        assert_eq!(deletion["deadline"], at("10:05:30"));
        assert_eq!(deletion["overdueSeconds"], 0, "an object that is gone is not overdue");
        assert_eq!([&deletion["requestedAtIsExact"], &deletion["removed"]], [true, true]);
        assert_eq!(deletion["grace"]["honoured"], true);
        let kinds = ["created", "start", "ready", "deletion-requested", "exit", "deadline"];
        assert_eq!(each(&answer["timeline"], "kind"), kinds);
    }
}

#[test]
fn a_shortened_grace_moves_the_deadline_and_keeps_the_first() {
    let watch = [deleted(pod(), "10:10:00", 300), deleted(pod(), "10:06:00", 60)];
    let deletion = &answer_at("10:05:30", &watch)["deletion"];
    assert_eq!(deletion["requestedAt"], at("10:05:00"));
    assert_eq!(deletion["deadline"], at("10:06:00"));
    assert_eq!(deletion["firstDeadline"], at("10:10:00"));
    assert_says(&deletion["grace"]["detail"], "shortened the grace by 4m");

    let too_late = [deleted(pod(), "10:05:30", 30), deleted(pod(), "10:15:00", 1)];
    assert_eq!(answer(&too_late, &[])["deletion"]["deadline"], at("10:05:30"));
}

#[test]
fn says_whether_the_grace_was_honoured() {
    let killed_at =
        |time| deleted(pod_of("Failed", &[], &[exited("app", 137, time)]), "10:05:30", 30);
    for (last, honoured, words) in [
        (killed_at("10:05:30"), json!(true), "had all its 30s and was then killed"),
        (killed_at("10:05:10"), json!(false), "killed after 10s of its 30s"),
        (killed_at("10:09:30"), json!(true), "ended 4m after the deadline"),
        (deleted(pod(), "10:05:10", 0), json!(false), "as a forced delete does"),
        (deleted(pod(), "10:15:00", 0), Value::Null, "as a forced delete does"),
        (deleted(pod(), "10:05:30", 30), Value::Null, "has not reported"),
    ] {
        let answer = answer(&[deleted(pod(), "10:05:30", 30), last], &[]);
        assert_eq!(answer["deletion"]["grace"]["honoured"], honoured, "{words}");
        assert_says(&answer["deletion"]["grace"]["detail"], words);
    }
}

#[test]
fn a_new_pod_of_the_same_name_has_no_part_in_the_old_ones_history() {
    let successor = with(deleted(pod(), "10:19:00", 60), &json!({"metadata": {"uid": "u2"}}));
    let answer = answer(&[deleted(pod(), "10:05:30", 30), successor], &[]);
    assert_eq!(answer["deletion"]["requestedAt"], at("10:18:00"));
}

#[test]
fn the_timeline_keeps_runs_that_only_earlier_snapshots_show() {
    let again = with(
        running("app", true, true),
        &json!({"state": {"running": {"startedAt": at("10:07:00")}}}),
    );
    let watch = [
        pod(),
        pod_of("Running", &[], &[exited("app", 1, "10:06:00")]),
        pod_of("Running", &[], &[again]),
    ];
    let answer = answer(&watch, &[]);
    let texts = each(&answer["timeline"], "text");
    assert_eq!(texts.iter().filter(|text| **text == "app began to run").count(), 2);
    assert!(texts.contains(&"app exited 1"));
    assert_eq!(text(&watch, &[]).matches("Pod shop/web").count(), 1);
}
