//! The forms that input takes, bad input, and saved evidence.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    answer, at, deleted, ended_pod, event, node, pod, pod_of, run, stream, text, waiting, with,
};
use crate::support::port::Port;

#[test]
fn lists_streams_and_watch_events_give_the_same_answer() {
    let objects = [pod(), deleted(pod(), "10:05:30", 30), node("Unknown")];
    let expected = text(&objects, &["-o", "json"]);
    let watched = objects.clone().map(|object| json!({"type": "MODIFIED", "object": object}));
    let yaml = |all: &[Value]| {
        all.iter().map(|it| serde_saphyr::to_string(it).unwrap()).collect::<Vec<_>>().join("---\n")
    };
    let list = [json!({"apiVersion": "v1", "kind": "List", "items": objects})];
    let lines = watched.clone().map(|event| event.to_string()).join("\n");
    for input in
        [stream(&list), yaml(&list), yaml(&objects), yaml(&watched), stream(&watched), lines]
    {
        let output = run(&["-f", "-", "-o", "json", "--now", &at("10:20:00")], &input);
        assert_eq!(output.success(), expected, "{input}");
    }
}

#[test]
fn a_name_or_a_namespace_picks_pods_from_a_file() {
    let other = |meta| with(pod(), &json!({"metadata": meta}));
    let objects = [pod(), other(json!({"name": "db"})), other(json!({"namespace": "bank"}))];
    let shown = |flags| text(&objects, flags).matches("Pod ").count();
    assert_eq!([shown(&["-A"]), shown(&["-n=shop"]), shown(&["-n=shop", "db"])], [3, 2, 1]);
    let missing = run(&["-f", "-", "cache"], &stream(&objects)).failure();
    assert_eq!(missing, "error: no Pod \"cache\" in the input\n");
}

#[test]
fn unknown_fields_and_kinds_are_fine() {
    let future = json!({"novel": {"a": 1}, "spec": {"novel": []}, "status": {"novel": true}});
    let service = json!({"apiVersion": "v1", "kind": "Service", "spec": 7});
    assert_eq!(answer(&[with(pod(), &future), service], &[]), answer(&[pod()], &[]));
}

#[test]
fn control_characters_never_reach_the_terminal_and_no_line_is_too_long() {
    let evil = format!("\x1b[2J\u{9b}31m\u{202e}\x07\r\n\x7f{}", "x".repeat(150));
    let named =
        json!({"metadata": {"name": evil, "finalizers": [evil]}, "status": {"message": evil}});
    let objects = [
        with(
            deleted(pod_of("Running", &[], &[waiting(&evil, &evil)]), "10:05:30", 30),
            &json!({"spec": {"nodeName": "n"}}),
        ),
        event("FailedKillPod", &evil, "10:10:00"),
        event(&evil, &evil, "10:10:00"),
        with(pod(), &named),
    ];
    for flags in [&[][..], &["--stuck"], &["-o", "json"]] {
        let output = text(&objects, flags);
        assert!(output.contains("[2J"), "the message is shown, as text: {output}");
        assert!(!output.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')));
        let is_json = flags.contains(&"json");
        assert!(is_json || output.lines().all(|line| line.chars().count() <= 100), "{output}");
    }
    assert_eq!(answer(&objects, &[])["message"], evil);
}

#[test]
fn a_name_from_a_file_cannot_add_to_a_suggested_command() {
    let pod = with(deleted(pod(), "10:05:30", 30), &json!({"spec": {"nodeName": "n'; reboot"}}));
    let command = &answer(&[pod], &[])["deletion"]["causes"][0]["command"];
    assert_eq!(command, r"kubectl describe node 'n'\''; reboot'");
}

#[test]
fn extreme_values_are_survived() {
    let objects = [("0001", i64::MAX), ("9999", i64::MIN)].map(|(year, grace)| {
        let meta = json!({"deletionTimestamp": format!("{year}-01-01T00:00:00Z")});
        with(deleted(ended_pod(), "10:05:30", grace), &json!({"metadata": meta}))
    });
    assert!(text(&objects, &[]).starts_with("Pod shop/web: Failed"));
}

#[test]
fn bad_input_gets_one_clear_line_and_status_2() {
    let folder = tempfile::tempdir().unwrap();
    let (kubeconfig, closed) = (folder.path().join("config"), Port::reserve());
    let config = json!({
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{closed}")}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "current-context": "c",
    });
    fs::write(&kubeconfig, config.to_string()).unwrap();
    let kubeconfig = kubeconfig.to_str().unwrap();
    let bad_time = with(pod(), &json!({"metadata": {"deletionTimestamp": "soon"}})).to_string();
    let deployment = "apiVersion: apps/v1\nkind: Deployment\n";
    for (args, stdin, words) in [
        (&[][..], "", "name a pod, or pass --stuck or -f FILE"),
        (&["web"], "", "no kubeconfig found"),
        (&["web", "-A"], "", "-A goes with --stuck"),
        (&["web", "--kubeconfig", "absent"], "", "cannot read the kubeconfig absent"),
        (&["web", "--kubeconfig", kubeconfig, "--context=x"], "", "has no context \"x\""),
        (&["web", "--kubeconfig", kubeconfig], "", "cannot reach the API server at http://127"),
        (&["-f", "absent.yaml"], "", "absent.yaml: No such file"),
        (&["-f", "-"], "", "no Pod in the input"),
        (&["-f", "-"], "NAME READY STATUS\nweb 1/1 Running\n", "no Pod in the input"),
        (&["-f", "-"], deployment, "\"Deployment\""),
        (&["-f", "-"], "kind: Pod\nspec: [", "<stdin>:2"),
        (&["-f", "-"], &bad_time, "<stdin>:1: metadata.deletionTimestamp: expected a time"),
    ] {
        let output = run(args, stdin);
        assert_eq!((output.status.code(), output.stdout.as_str()), (Some(2), ""), "{args:?}");
        assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
        assert!(output.stderr.contains(words), "{} lacks {words}", output.stderr);
    }
}

#[test]
fn saved_evidence_has_no_env_value_and_reads_back_to_the_same_answer() {
    let mut pod = deleted(pod(), "10:05:30", 30);
    let probe = json!({"exec": {"command": ["sh", "-c", "check $(TOKEN) || true"]}});
    pod["spec"]["containers"][0]["readinessProbe"] = probe;
    pod["spec"]["containers"][0]["env"] = json!([{"name": "TOKEN", "value": "hunter2"}]);
    let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": pod.to_string()});
    pod["metadata"]["annotations"] = applied;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter2"}});
    let objects = [json!({"type": "ADDED", "object": pod}), node("Unknown"), secret];

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved.yaml");
    let path = path.to_str().unwrap();
    for format in ["text", "json"] {
        let first = text(&objects, &["--save", path, "--kube-version=1.30..1.32", "-o", format]);
        assert_eq!(run(&["-f", path, "-o", format], "").success(), first);
        let saved = fs::read_to_string(path).unwrap();
        assert!(saved.contains("name: TOKEN") && !(saved + &first).contains("hunter2"));
    }
}
