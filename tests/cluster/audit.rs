//! `plimsoll audit` against a live cluster.

use serde_json::{Value, json};

use crate::support::installation::{DEPLOYMENTS, Installation};
use crate::support::objects::{asking, deployment, faulty, sound, template, with};

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn finds_what_slipped_through_and_what_went_stale() {
    let mut cluster = Installation::start();
    let api = cluster.plane.api().clone();
    let asks = |name, templates| {
        with(
            deployment(name, 1, &json!({}), &sound()),
            &json!({"metadata": {"annotations": asking(templates)}}),
        )
    };
    cluster.apply_templates(&format!("{}{}", template("agent"), template("tracer")));
    for (name, templates) in [("fine", "tracer"), ("older", "agent"), ("retired", "tracer")] {
        api.create(DEPLOYMENTS, &asks(name, templates)).unwrap();
        cluster.pods(name, 1);
    }
    assert_eq!(
        cluster.plimsoll(&["audit", "-A"], "").success(),
        "Pods audited: 3. Workloads with a problem: 0.\n"
    );

    cluster.apply_templates(
        &with(template("agent"), &json!({"spec": {"labels": {"edition": "2"}}})).to_string(),
    );
    api.patch(
        &format!("{DEPLOYMENTS}/retired"),
        &json!({"metadata": {"annotations": asking("false")}}),
    )
    .unwrap();
    cluster.kill();
    api.create(DEPLOYMENTS, &asks("missed", "agent")).unwrap();
    api.create(DEPLOYMENTS, &deployment("unjudged", 0, &json!({}), &faulty())).unwrap();
    let missed = cluster.pods("missed", 1)[0]["metadata"]["name"].take();

    let audit = |flags: &[&str], config: &str| {
        let output =
            cluster.plimsoll(&[&["audit", "-n", "shop", "-o", "json"], flags].concat(), config);
        assert_eq!(output.status.code(), Some(1), "{}", output.stderr);
        serde_json::from_str::<Value>(&output.stdout).unwrap()["workloads"].take()
    };
    let found = audit(&[], "");
    let summary = |entry: &Value| {
        json!([entry["name"], entry["sidecars"][0]["state"], entry["denials"][0]["rule"]])
    };
    let expected = json!([
        ["missed", "missing", null],
        ["older", "stale", null],
        ["retired", "unwanted", null],
        ["unjudged", null, "liveness-without-readiness"],
    ]);
    assert_eq!(found.as_array().unwrap().iter().map(summary).collect::<Value>(), expected);
    assert_eq!(found[0]["sidecars"][0]["pods"], json!([missed]));

    api.patch(&format!("{DEPLOYMENTS}/retired"), &json!({"spec": {"paused": true}})).unwrap();
    let table = cluster.plimsoll(&["audit", "-A"], "").stdout;
    let restarts: Vec<_> = table.lines().filter(|line| line.starts_with("kubectl")).collect();
    assert_eq!(
        restarts,
        ["missed", "older"]
            .map(|name| format!("kubectl rollout restart deployment/{name} -n shop"))
    );
    assert!(
        api.list(DEPLOYMENTS)
            .iter()
            .all(|found| found["spec"]["template"]["metadata"]["annotations"].is_null())
    );

    let without_tracer = audit(&["--config", "-"], &template("agent").to_string());
    assert_eq!(
        (&without_tracer[0]["name"], &without_tracer[0]["restart"]),
        (&json!("fine"), &Value::Null)
    );
    assert!(
        without_tracer[0]["stranded"].as_str().unwrap().contains("\"tracer\" can't be injected")
    );
}
