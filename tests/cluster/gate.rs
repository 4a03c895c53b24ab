//! The gate behind a real API server and controllers.

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::installation::{DEPLOYMENTS, Installation, PODS};
use crate::support::objects::{deployment, faulty, pod, probed, sound, with};
use crate::support::wait::eventually;

fn web(container: &Value) -> Value {
    deployment("web", 1, &json!({}), container)
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn kubectl_prints_the_denial_or_the_warning_as_the_kubelets_decide() {
    let cluster = Installation::start();
    let api = cluster.plane.api();
    // A dry run must say the same and change nothing.
    let apply = |probes: &[&str]| {
        let dry = cluster.apply(&web(&probed(probes)), &["--dry-run=server"]);
        assert_eq!(api.list(DEPLOYMENTS), [] as [Value; 0]);
        let real = cluster.apply(&web(&probed(probes)), &[]);
        assert_eq!((dry.status, &dry.stderr), (real.status, &real.stderr));
        assert_eq!(api.delete(&format!("{DEPLOYMENTS}/web")).is_ok(), real.status.success());
        (real.status.success(), real.stderr)
    };
    let startup_only = web(&probed(&["startupProbe"]));

    cluster.add_node("fixed", "v1.29.4");
    let (admitted, said) = apply(&["startupProbe"]);
    assert!(admitted && said.starts_with("Warning: startup-without-readiness: "), "{said}");

    cluster.add_node("affected", "v1.35.0");
    eventually("the new kubelet to count", || cluster.dry_run(DEPLOYMENTS, &startup_only).err());
    for (probe, rule) in [
        ("startupProbe", "startup-without-readiness"),
        ("livenessProbe", "liveness-without-readiness"),
    ] {
        let (admitted, said) = apply(&[probe]);
        for part in [rule, "\"app\"", "Ready", "readinessProbe:", "plimsoll.dev/waive"] {
            assert!(!admitted && said.contains(part), "no {part} in {said}");
        }
        assert_eq!(apply(&[probe, "readinessProbe"]), (true, String::new()));
    }

    api.delete("/api/v1/nodes/affected").unwrap();
    eventually("the kubelet to stop counting", || cluster.dry_run(DEPLOYMENTS, &startup_only).ok());
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn what_was_there_before_the_gate_keeps_running() {
    let mut cluster = Installation::prepare(ControlPlane::start());
    let api = cluster.plane.api().clone();
    cluster.edit_namespace(&json!({"labels": {"plimsoll.dev/gate": "enforce"}}));
    api.create(DEPLOYMENTS, &web(&faulty())).unwrap();
    let held = with(
        pod("held", &json!({}), &faulty()),
        &json!({"metadata": {"finalizers": ["example.com/hold"]}}),
    );
    api.create(PODS, &held).unwrap();
    cluster.pods("web", 1);
    cluster.apply_manifests();
    cluster.run(1, &[]);
    eventually("the gate", || cluster.dry_run(PODS, &pod("new", &json!({}), &faulty())).err());

    let path = format!("{DEPLOYMENTS}/web");
    cluster.plane.kubectl(&["scale", "-n", "shop", "deployment/web", "--replicas=2"]).success();
    cluster.pods("web", 2);
    api.patch(&path, &json!({"spec": {"replicas": 3}})).unwrap();
    let victim = cluster.pods("web", 3)[0]["metadata"]["name"].take();
    api.delete(&format!("{PODS}/{}", victim.as_str().unwrap())).unwrap();
    assert!(cluster.pods("web", 3).iter().all(|pod| pod["metadata"]["name"] != victim));

    let new_image = cluster.plane.kubectl(&[
        "set",
        "image",
        "-n",
        "shop",
        "deployment/web",
        "app=registry.example/app:2",
    ]);
    assert!(
        new_image.status.success()
            && new_image.stderr.contains("Warning: liveness-without-readiness")
    );
    cluster.pods("web", 4);
    let port = "/spec/template/spec/containers/0/livenessProbe/httpGet/port";
    let new_fault =
        api.patch(&path, &json!([{"op": "replace", "path": port, "value": "htpp"}])).unwrap_err();
    assert!(new_fault.message.contains("unresolved-probe-port"), "{}", new_fault.message);

    assert!(
        new_fault
            .message
            .contains("kubectl annotate deployment web plimsoll.dev/waive=unresolved-probe-port")
    );

    api.delete(&format!("{PODS}/held")).unwrap();
    api.patch(&format!("{PODS}/held"), &json!({"metadata": {"finalizers": null}})).unwrap();
    assert_eq!(api.get(&format!("{PODS}/held")).unwrap_err().status, 404);
    api.delete(&format!("{path}?propagationPolicy=Foreground")).unwrap();
    eventually("the Deployment to go", || api.get(&path).err());
}

#[test]
#[ignore = "needs a control plane: run scripts/test"]
fn a_policy_and_a_namespace_label_take_effect_without_a_restart() {
    let cluster = Installation::start();
    let apply_policy = |spec: &str| {
        let policy = format!(
            "apiVersion: plimsoll.dev/v1\nkind: ProbePolicy\nmetadata: {{name: default}}\nspec: {spec}"
        );
        cluster.plane.kubectl_with_stdin(&["apply", "-f", "-"], &policy)
    };
    let becomes = |container: Value, admitted: bool| {
        eventually("the verdict to change", || {
            (cluster.dry_run(DEPLOYMENTS, &web(&container)).is_ok() == admitted).then_some(())
        });
    };
    becomes(faulty(), false);
    apply_policy("{mode: off}").success();
    becomes(faulty(), true);
    apply_policy("{rules: {unprobed-server: deny, liveness-without-readiness: off}}").success();
    becomes(probed(&[]), false);
    cluster.edit_namespace(&json!({"labels": {"plimsoll.dev/gate": "warn"}}));
    becomes(probed(&[]), true);
    cluster.edit_namespace(&json!({"labels": {"plimsoll.dev/gate": null}}));
    cluster.plane.kubectl(&["delete", "probepolicy", "default"]).success();
    becomes(faulty(), false);
    becomes(sound(), true);

    let denial = apply_policy("{rules: {unprobed-sever: deny}}").failure();
    assert!(denial.contains("did you mean \"unprobed-server\""), "{denial}");
}
