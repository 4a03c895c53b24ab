//! Requests and configuration that are wrong, or not ours.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::objects::{asking, faulty, pod, with};
use crate::support::process::Output;
use crate::support::webhook::{BINARY, Webhook, review};

#[test]
fn what_is_no_review_gets_a_400_that_says_why() {
    let webhook = Webhook::standalone("", &[]);
    for (body, why) in [
        (&b""[..], "not valid JSON"),
        (b"{\"request\": {", "not valid JSON"),
        (b"\xff\xfe", "not UTF-8"),
        (b"7", "not an AdmissionReview"),
        (b"{\"request\": {\"uid\": 7}}", "request.uid"),
        (b"{\"kind\": \"AdmissionReview\"}", "no request"),
        (b"{\"request\": {}}", "no uid"),
        (b"{\"apiVersion\": \"admission.k8s.io/v1beta1\"}", "not admission.k8s.io/v1"),
    ] {
        for path in ["/mutate", "/validate"] {
            let reply = webhook.connect().post(path, body).unwrap();
            assert!(reply.status == 400 && reply.body.contains(why), "{reply:?}");
        }
    }
}

#[test]
fn an_object_that_cannot_be_read_is_answered_with_the_field() {
    let webhook = Webhook::standalone("", &[]);
    for (object, field) in [
        (json!({"spec": {"containers": [{"ports": "80"}]}}), "spec.containers[0].ports: "),
        (json!({"metadata": {"labels": {"a": 1}}}), "metadata.labels.a: "),
        (
            json!({"spec": {"containers": vec![json!({}); 1_025]}}),
            "spec.containers: more than 1024",
        ),
        (json!(3), "request.object: invalid type"),
        (Value::Null, "request.object: missing"),
    ] {
        let mut review = review(&json!({"kind": "Pod"}));
        review["request"]["object"] = object;
        for path in ["/mutate", "/validate"] {
            let response = webhook.connect().review(path, &review);
            assert!(
                response["status"]["message"].as_str().unwrap().starts_with(field),
                "{response}"
            );
        }
    }
}

#[test]
fn what_is_not_ours_is_admitted_untouched() {
    let webhook = Webhook::standalone("", &[]);
    let object = pod("p", &asking("fluent-bit"), &faulty());
    for edit in [
        json!({"operation": "DELETE", "object": null, "oldObject": object}),
        json!({"operation": "UPDATE", "oldObject": object}),
        json!({"operation": "CONNECT"}),
        json!({"subResource": "binding"}),
        json!({"kind": {"kind": "ConfigMap"}, "object": {"spec": 7}}),
        json!({"kind": {"group": "example.com"}}),
        json!({"namespace": "kube-system"}),
        json!({"namespace": "plimsoll-system"}),
    ] {
        let review = with(review(&object), &json!({"request": edit}));
        for path in ["/mutate", "/validate"] {
            let untouched = json!({"uid": review["request"]["uid"], "allowed": true});
            assert_eq!(webhook.connect().review(path, &review), untouched, "{edit}");
        }
    }
}

#[test]
fn what_stops_start_up_is_named() {
    let dir = tempfile::TempDir::new().unwrap();
    let template = "apiVersion: plimsoll.dev/v1\nkind: SidecarTemplate\nmetadata: {name: a}\nspec:\n  placement: first\n";
    fs::write(dir.path().join("bad.yaml"), template).unwrap();
    fs::create_dir(dir.path().join("half")).unwrap();
    fs::write(dir.path().join("half/tls.key"), "mine").unwrap();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = format!("--listen={}", taken.local_addr().unwrap());
    for (flags, expected) in [
        (&["--standalone", "--config=bad.yaml"][..], "bad.yaml:5"),
        (&["--standalone", "--cert-dir=half"], "half/tls.crt"),
        (&["--standalone", &taken], "cannot listen on 127.0.0.1"),
        (&["--standalone", "--read-timeout=soon"], "expected a time"),
        (&[], "--standalone needs none"),
    ] {
        let mut command = Command::new(BINARY);
        command.current_dir(dir.path()).env_clear().env("HOME", dir.path());
        command.env("PLIMSOLL_LISTEN", "127.0.0.1:0").env("PLIMSOLL_ADMIN_LISTEN", "127.0.0.1:0");
        let output = Output::of(command.arg("serve").args(flags), "");
        assert!(
            output.status.code() == Some(2) && output.stderr.contains(expected),
            "{}",
            output.stderr
        );
    }
    assert_eq!(fs::read_to_string(dir.path().join("half/tls.key")).unwrap(), "mine");
}
